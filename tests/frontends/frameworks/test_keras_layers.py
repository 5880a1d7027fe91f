"""Keras's own layers follow the float rules."""

import numpy as np
import pytest
from support.keras_models import both_results, model_of, samples_for, shake

pytestmark = pytest.mark.xdist_group("frameworks")
FIRST = {"data_format": "channels_first"}
ACTIVATIONS = "relu relu6 leaky_relu elu selu sigmoid hard_sigmoid tanh hard_tanh softplus gelu silu hard_silu softmax"

# Each takes keras.layers, keras.ops and the inputs, and is followed by their shapes.
CASES = {
    "dense": (lambda L, _, x, y: [L.Dense(3, "relu")(x), L.Dense(2, use_bias=False)(y)], (5,), (3, 4)),
    "einsum": (lambda L, _, x: L.EinsumDense("abc,cde->abde", (3, 2, 5), "tanh", bias_axes="e")(x), (3, 4)),
    "conv1d": (
        lambda L, _, x: [
            L.Conv1D(3, 3, padding="causal", dilation_rate=2)(x),
            L.Conv1D(2, 4, strides=3, padding="same", groups=2)(x),
            L.DepthwiseConv1D(3, depth_multiplier=2)(x),
            L.SeparableConv1D(3, 2, padding="same")(x),
            L.Conv1DTranspose(2, 3, strides=2, padding="same")(x),
        ],
        (11, 4),
    ),
    "conv2d": (
        lambda L, _, x: [
            L.BatchNormalization()(L.Conv2D(3, (3, 2), (2, 1), "same")(x)),
            L.Conv2D(4, 2, **FIRST)(x),
            L.DepthwiseConv2D(3, 2, "same", 2, activation="relu")(x),
            L.SeparableConv2D(4, 2)(x),
        ],
        (7, 6, 3),
    ),
    "transposed": (
        lambda L, _, x: [
            L.Conv2DTranspose(2, (3, 2), (2, 3))(x),
            L.Conv2DTranspose(2, (4, 3), 2, "same")(x),
            L.Conv2DTranspose(2, 3, 2, "same", output_padding=0)(x),
            L.Conv2DTranspose(2, 1, 2, "same")(x),
        ],
        (3, 4, 2),
    ),
    "pooling": (
        lambda L, _, x, y: [
            L.MaxPooling2D(3, 2, "same")(x),
            L.AveragePooling2D((2, 3))(x),
            L.AveragePooling2D(3, 1, "same")(x),
            L.MaxPooling2D(2, **FIRST)(x),
            L.GlobalAveragePooling2D()(x),
            L.GlobalMaxPooling2D(keepdims=True, **FIRST)(x),
            L.AveragePooling1D(2)(y),
            L.GlobalAveragePooling1D()(y),
        ],
        (7, 6, 3),
        (5, 2),
    ),
    "normalization": (
        lambda L, _, x: [
            *(L.BatchNormalization(axis)(x) for axis in (1, 2, -1)),
            L.BatchNormalization(center=False, scale=False)(x),
            L.LayerNormalization()(x),
            L.LayerNormalization((2, 3), center=False)(x),
            L.GroupNormalization(2)(x),
            L.RMSNormalization()(x),
            L.UnitNormalization()(x),
            L.Normalization(mean=np.arange(6.0), variance=np.arange(1.0, 7))(x),
            L.Rescaling(0.3, -1)(x),
        ],
        (2, 3, 6),
    ),
    "activations": (
        lambda L, _, x: [
            *(L.Activation(name)(x) for name in ACTIVATIONS.split()),
            L.ReLU(0.7, 0.2, 0.25)(x),
            L.LeakyReLU(0.1)(x),
            L.PReLU()(x),
            L.ELU(0.5)(x),
            L.Softmax((1, 2))(x),
            L.Dense(2, L.LeakyReLU())(x),
        ],
        (2, 3),
    ),
    "merging": (
        lambda L, _, x, y, z: [
            *(kind()([x, y]) for kind in (L.Subtract, L.Multiply, L.Maximum, L.Minimum)),
            L.Add()([x, y, z]),
            L.Average()([x, y, y]),
            L.Concatenate(1)([x, y]),
            L.Dot((1, 1))([x, y]),
            L.Dot(-1)([x, z]),
            L.Dot(1, normalize=True)([z, z + 1]),
        ],
        (3, 4),
        (3, 4),
        (4,),
    ),
    "moving": (
        lambda L, _, x: [
            L.RepeatVector(2)(L.Flatten()(L.Dropout(0.5)(x))),
            L.Flatten(**FIRST)(x),
            L.Permute((2, 1))(L.Reshape((-1, 4))(x)),
            L.ZeroPadding2D(((1, 0), (2, 1)))(x),
            L.Cropping2D(((1, 0), (0, 1)), **FIRST)(x),
            L.UpSampling2D((2, 3))(x),
            L.UpSampling2D(interpolation="bilinear")(x),
            L.TimeDistributed(L.Conv1D(2, 2))(x),
        ],
        (3, 4, 2),
    ),
    "operations": (
        lambda _, ops, x, y: [
            (2 - x) * y / 3 + np.arange(4.0),
            -abs(x[:, 0:3, 1]) + x[..., None, -1][:, :, 0],
            ops.relu(x @ ops.transpose(y, (0, 2, 1))),
            ops.einsum("bij,bkj->bik", x, y),
            ops.concatenate(ops.split(ops.flip(x, 2), 2, 2)[::-1], 1),
            ops.stack([ops.sum(x, 1), ops.mean(y, 1), ops.max(ops.square(x), 1)], -1),
            ops.clip(ops.pad(ops.moveaxis(x, 1, 2), ((0, 0), (1, 0), (0, 2))), -0.5, 1),
            ops.tile(ops.repeat(ops.take(x, [2, 0], 1), 2, 2), (1, 2, 1)),
            ops.softmax(ops.reshape(x, (-1, 12))),
        ],
        (3, 4),
        (3, 4),
    ),
    "attention": (
        lambda L, _, x, y: [
            *L.MultiHeadAttention(2, 3)(x, y, return_attention_scores=True),
            L.MultiHeadAttention(2, 2, 3)(x, x, use_causal_mask=True),
            L.Attention(use_scale=True)([x, y]),
        ],
        (3, 4),
        (5, 4),
    ),
    "recurrent": (
        lambda L, _, x, h: [
            *L.LSTM(3, return_sequences=True, return_state=True)(x, initial_state=[h, h]),
            L.GRU(3, go_backwards=True, return_sequences=True)(x, initial_state=h),
            L.GRU(2, reset_after=False, recurrent_activation="hard_sigmoid")(x),
            L.RNN(L.SimpleRNNCell(2, use_bias=False))(x),
            L.Bidirectional(L.SimpleRNN(2, return_sequences=True))(x),
            L.Bidirectional(L.LSTM(2), "ave")(x),
        ],
        (4, 2),
        (3,),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_layers_are_within_the_accuracy(keras, case):
    function, *shapes = CASES[case]
    model = shake(model_of(keras, lambda *inputs: function(keras.layers, keras.ops, *inputs), *shapes))
    data = [np.rint(x * 256) / 256 for x in samples_for(model)]
    for name, (ours, theirs) in zip(model.output_names, both_results(keras, model, data), strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=0.01 * np.abs(theirs).max(), err_msg=name)

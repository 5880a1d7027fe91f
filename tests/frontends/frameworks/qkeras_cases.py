"""QKeras's models are bit-exact with Keras. test_qkeras.py runs this file in a process of its own."""

import numpy as np
import pytest
from support.keras_models import assert_exact, both_results, model_of, samples_for, shake
from support.oracles import graph_of

import hlsgen
from hlsgen.graph.network import Dense

BITS = "quantized_bits(5,0,alpha=1)"
WEIGHTS = {"kernel_quantizer": BITS, "bias_quantizer": "quantized_bits(7,1)"}
BY_CHANNEL = {"depthwise_quantizer": BITS, "bias_quantizer": BITS}
ACTIVATIONS = """quantized_bits(4,1) quantized_bits(4,0,1) quantized_bits(3,1,keep_negative=False,alpha=0.5)
    quantized_bits(1) quantized_linear(4,1) quantized_relu(4,2) quantized_relu(5,1,negative_slope=0.25)
    quantized_relu(4,1,use_sigmoid=1) quantized_relu(6,2,relu_upper_bound=1.5,is_quantized_clip=False)
    quantized_tanh(4) quantized_tanh(5,symmetric=True,use_real_tanh=True) quantized_sigmoid(4,symmetric=True)
    quantized_sigmoid(5,use_real_sigmoid=True) quantized_hswish(5,2) binary(alpha=1) binary(use_01=True,alpha=1)
    ternary(alpha=1,threshold=0.5) quantized_po2(3,2) quantized_relu_po2(3)"""


@pytest.fixture
def Q(keras):
    import qkeras

    return qkeras


def exact_after_a_quantizer(keras, Q, function, shape):
    model = shake(model_of(keras, lambda x: function(Q.QActivation("quantized_bits(9,2)")(x)), shape))
    assert_exact(keras, model, samples_for(model, 200, spread=1.5))
    return model


def test_activations(keras, Q):
    exact_after_a_quantizer(keras, Q, lambda x: [Q.QActivation(text)(x) for text in ACTIVATIONS.split()], (20,))


def test_weights(keras, Q):
    kinds = [
        "quantized_bits(4)",
        "quantized_po2(4)",
        "binary(alpha=1)",
        "ternary(alpha=1)",
        "ternary",
        "quantized_linear(4)",
    ]
    exact_after_a_quantizer(
        keras, Q, lambda x: [Q.QDense(5, kernel_quantizer=k, bias_quantizer=BITS)(x) for k in kinds], (7,)
    )


def test_weights_with_a_real_scale_stay_narrow(keras, Q):
    layer = Q.QDense(5, kernel_quantizer="quantized_bits(4,alpha='auto')")
    model = model_of(keras, lambda x: layer(Q.QActivation("quantized_bits(6,2)")(x)), (7,))
    ((ours, theirs),) = both_results(keras, model, samples_for(model))
    np.testing.assert_allclose(ours, theirs, atol=1e-5)
    assert [np.abs(x.op.weights).max() for x in graph_of(model).nodes if isinstance(x.op, Dense)] == [7]


def test_images(keras, Q):
    def layers(x):
        return [
            Q.QConv2D(3, 3, strides=2, padding="same", activation="quantized_relu(4,1)", **WEIGHTS)(x),
            Q.QConv2DBatchnorm(3, 2, **WEIGHTS)(x),
            Q.QConv2DTranspose(2, 3, strides=2, **WEIGHTS)(x),
            Q.QDepthwiseConv2D(2, depth_multiplier=2, **BY_CHANNEL)(x),
            Q.QDepthwiseConv2DBatchnorm(2, **BY_CHANNEL)(x),
            Q.QSeparableConv2D(3, 2, pointwise_quantizer=BITS, **BY_CHANNEL)(x),
            Q.QAveragePooling2D(2, average_quantizer="quantized_bits(6)")(x),
            Q.QAveragePooling2D(3, average_quantizer="quantized_bits(6)", activation="quantized_bits(6,2)")(x),
            Q.QGlobalAveragePooling2D(average_quantizer="quantized_bits(8)")(x),
            Q.QConv1D(2, 3, **WEIGHTS)(keras.layers.Reshape((-1, 2))(x)),
        ]

    exact_after_a_quantizer(keras, Q, layers, (6, 5, 2))


def test_layers_that_qkeras_runs_only_on_tensorflow(keras, Q):
    if keras.backend.backend() != "tensorflow":
        pytest.skip("set KERAS_BACKEND=tensorflow")
    normalization = Q.QBatchNormalization(variance_quantizer=None, gamma_quantizer=None, inverse_quantizer=BITS)
    exact_after_a_quantizer(keras, Q, lambda x: [normalization(x), Q.QDenseBatchnorm(3, **WEIGHTS)(x)], (6,))


def test_a_saved_network_in_the_firmware(keras, Q, tmp_path):
    def network(x):
        x = keras.layers.BatchNormalization()(Q.QDense(9, **WEIGHTS)(x))
        return Q.QDense(3, **WEIGHTS)(Q.QActivation("quantized_relu(4,1)")(x))

    model = exact_after_a_quantizer(keras, Q, network, (7,))
    model.save(tmp_path / "m.keras")
    assert hlsgen.convert(tmp_path / "m.keras", tmp_path / "p").verify(samples_for(model)[0], tolerance=0).passed


def test_a_scale_that_follows_the_data_is_refused(keras, Q):
    with pytest.raises(hlsgen.Error, match=r"layer 'a' \(QActivation\): with alpha='auto_po2'"):
        graph_of(model_of(keras, Q.QActivation("quantized_bits(4,alpha='auto_po2')", name="a"), (3,)))

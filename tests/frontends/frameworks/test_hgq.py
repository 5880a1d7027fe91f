"""HGQ2's models are bit-exact with Keras."""

import itertools
import runpy

import numpy as np
import pytest
from support import IO_TYPES, ROOT
from support.keras_models import assert_exact, keras_form, model_of, samples_for, shake
from support.oracles import graph_of

import hlsgen
from hlsgen.types import ROUNDINGS

pytestmark = pytest.mark.xdist_group("frameworks")


def as_trained(hgq, model, data, seed=0):
    """Every element gets its own width, some none at all, and the ranges are traced on a few samples."""
    rng = np.random.default_rng(seed)
    for weight in shake(model).weights:
        if weight.name in ("f", "b"):
            is_pruned = (rng.random(weight.shape) < 0.1) & (weight.name == "f") & (np.prod(weight.shape) > 4)
            weight.assign(np.where(is_pruned, -4, rng.integers(2, 7, weight.shape)))
    hgq.utils.trace_minmax(model, keras_form([x[:12] for x in data]))
    return model


# Each takes hgq.layers, keras.layers and the inputs, and is followed by their shapes.
CASES = {
    "dense": (lambda Q, L, x: Q.QDense(3, enable_oq=True)(Q.QBatchNormDense(6)(Q.QDense(7, "relu")(x))), (5,)),
    "einsum": (
        lambda Q, L, x: Q.QEinsumDense("bij,ik->bkj", (2, 5), bias_axes="k")(
            Q.QEinsumDenseBatchnorm("bij,jk->bik", (3, 5), bias_axes="k", activation="relu")(Q.QDense(4)(x))
        ),
        (3, 4),
    ),
    "convolution": (
        lambda Q, L, x, y: [
            Q.QDense(2)(L.Flatten()(Q.QConv2D(3, 2)(Q.QConv2D(4, 3, 2, "same", groups=2, activation="relu")(x)))),
            Q.QConv2D(2, 2, data_format="channels_first")(x),
            Q.QConv1D(2, 3, dilation_rate=2, padding="same")(y),
        ],
        (7, 6, 2),
        (9, 3),
    ),
    "pooling": (
        lambda Q, L, x: [
            Q.QMaxPool2D(3, 2, "same")(x),
            Q.QAvgPool2D(2)(x),
            Q.QAvgPool2D(3, enable_oq=True)(x),
            Q.QDense(2)(Q.QGlobalAvgPool2D()(x)),
            Q.QGlobalMaxPool2D()(x),
            Q.QDense(2)(L.MaxPool2D()(Q.QConv2D(3, 1, activation="relu")(x))),
            Q.QDense(2)(L.AvgPool2D(3)(Q.QConv2D(3, 1)(x))),
        ],
        (7, 6, 2),
    ),
    "normalization": (lambda Q, L, x: Q.QBatchNormalization(1)(Q.QDense(3)(Q.QBatchNormalization()(x))), (2, 5)),
    "merging": (
        lambda Q, L, x, y: [
            *(kind()([x, y]) for kind in (Q.QAdd, Q.QSubtract, Q.QMultiply, Q.QMaximum, Q.QMinimum)),
            Q.QAveragePow2()([x, y, y]),
            Q.QDot(axes=(1, 1))([x, y]),
            Q.QEinsum("bij,bkj->bik")([x, y]),
            Q.QSum(axes=1, scale=0.5)(x),
            Q.QMeanPow2(axes=(1, 2))(y),
            Q.QDense(2)(L.Concatenate()([Q.QDense(2)(x), L.Add()([Q.QDense(3)(x), Q.QDense(3, "relu")(y)])])),
        ],
        (3, 4),
        (3, 4),
    ),
    "functions": (
        lambda Q, L, x: [
            Q.QUnaryFunctionLUT("tanh")(x),
            Q.QUnaryFunctionLUT(lambda v: v * v - v, allow_heterogeneous_table=False)(x),
            Q.QAffinedUnaryFunctionLUT("gelu")(x),
            Q.QDense(2)(Q.QDense(3, "sigmoid")(x)),
            Q.QDense(2)(L.LeakyReLU(0.3)(Q.QDense(3)(x))),
            Q.QSoftmax()(Q.QDense(4)(x)),
            Q.QSoftmax(axis=1, stable=False, enable_iq=True)(x),
        ],
        (3, 5),
    ),
    "attention": (
        lambda Q, L, x, y: [
            *Q.QMultiHeadAttention(2, 3)(x, y, return_attention_scores=True),
            Q.QMultiHeadAttention(2, 2)(x, x, use_causal_mask=True),
            Q.QLinformerAttention(2, 2, 3)(y, y),
        ],
        (3, 4),
        (5, 4),
    ),
}


@pytest.mark.parametrize("case", CASES)
def test_layers_are_exact(keras, hgq, case):
    function, *shapes = CASES[case]
    model = model_of(keras, lambda *inputs: function(hgq.layers, keras.layers, *inputs), *shapes)
    data = samples_for(model, 200)
    assert_exact(keras, as_trained(hgq, model, data), data)


@pytest.mark.parametrize("kind", ["kif", "kbi"])
def test_every_rounding_and_overflow_mode(keras, hgq, kind):
    modes = [*itertools.product(ROUNDINGS, ("WRAP", "SAT", "SAT_SYM")), ("S_RND", "SAT")]
    modes += [("RND", "WRAP_SM"), ("RND_CONV", "WRAP_SM")]
    configs = [hgq.config.QuantizerConfig(kind, "datalane", round_mode=a, overflow_mode=b) for a, b in modes]
    layers = [hgq.layers.Quantizer(config) for config in configs]
    model = model_of(keras, lambda *inputs: [q(x) for q, x in zip(layers, inputs, strict=True)], *[(12,)] * len(modes))
    rng = np.random.default_rng(0)
    for weight in model.weights:
        if ends := {"k": (0, 2), "i": (-2, 4), "f": (-1, 4), "b": (0, 6)}.get(weight.name):
            weight.assign(rng.integers(*ends, weight.shape))
    ties = rng.integers(-600, 600, (100, 12)) / 32
    x = np.concatenate([ties, ties + 2.0**-12, ties - 2.0**-12]).astype("f4")
    assert_exact(keras, model, [x] * len(modes))


def test_scaled_and_idle_quantizers(keras, hgq):
    config, Q = hgq.config.QuantizerConfig, hgq.layers
    layers = [
        Q.Quantizer(config("kif", "datalane", overflow_mode="SAT", scaler=0.75)),
        Q.Quantizer(hgq.quantizer.config.HardSigmoidConfig()),
        Q.QDense(2, iq_conf=config("dummy")),
    ]
    model = model_of(
        keras, lambda x: [layer(Q.Quantizer(config("kif", "datalane", f0=5))(x)) for layer in layers], (6,)
    )
    assert_exact(keras, model, samples_for(model))


@pytest.mark.parametrize("io_type", IO_TYPES)
def test_a_saved_network_in_the_firmware(keras, hgq, tmp_path, io_type):
    Q, L = hgq.layers, keras.layers
    layers = [Q.QConv2D(3, 3, activation="relu"), Q.QMaxPool2D(2), L.Flatten(), Q.QDense(4), Q.QSoftmax(name="shares")]
    model = keras.Sequential([keras.Input((6, 7, 2), name="image"), *layers])
    (x,) = data = samples_for(model, 100)
    as_trained(hgq, model, data).save(tmp_path / "m.keras")
    project = hlsgen.convert(tmp_path / "m.keras", tmp_path / "p", io_type=io_type)
    assert project.verify(tolerance=0).source["framework"] == "Keras"
    np.testing.assert_array_equal(project.predict(x), keras.ops.convert_to_numpy(model(x)))
    assert hlsgen.load(tmp_path / "p").verify(x, tolerance=0).passed
    assert graph_of(model).inputs["image"].type.width <= 12


def test_a_layer_with_no_rule_is_refused(keras, hgq, tmp_path):
    with pytest.raises(hlsgen.Error, match=r"layer 'memory' \(QGRU\): this class is not converted"):
        hlsgen.convert(model_of(keras, hgq.layers.QGRU(2, name="memory"), (3, 4)), tmp_path)


def test_the_jet_tagger(hgq, open_tools, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples/jet_tagger.py"))
    printed = capsys.readouterr().out
    assert "PASS: the Verilog" in printed and "in Keras, on 1000 sample(s): largest error 0 " in printed
    assert "da4ml gives the same scores: True" in printed

"""What the Python and YAML front ends add to the primitives: arguments, names, widths and weights."""

import numpy as np
import pytest
from support import Cases, node, onnx_model, run_onnxruntime, single
from support.oracles import graph_of, run_golden

import hlsgen

X = np.arange(2 * 3 * 5).reshape(2, 3, 5) % 17
CALLS = [
    (lambda x, a: x[a], [0, 1]),
    (lambda x, a: x[:, a], [2, 0]),
    (lambda x, a: x[a:], 1),
    (lambda x, a: x.take(a, 2), [4, 1]),
    (lambda x, a: x.transpose(a), [2, 0, 1]),
    (lambda x, a: x.reshape(a), [5, 6]),
    (lambda x, a: x.flip(a), [1, 2]),
    (lambda x, a: x.roll(a, (1, 2)), [1, 2]),
    (lambda x, a: x.repeat(a, 0), 2),
    (lambda x, a: x.tile(a), [2, 1]),
    (lambda x, a: x.broadcast_to(a), [2, 2, 3, 5]),
    (lambda x, a: x.expand_dims(a), [1]),
    (lambda x, a: x.pad(a), [[0, 1], [2, 0], [1, 1]]),
    (lambda x, a: x.pad(1, constant_values=a), 3),
    (lambda x, a: x.sum(a), [1]),
    (lambda x, a: x.mean(a), [1]),
    (lambda x, a: x.argmax(a), 1),
    (lambda x, a: x.clip(a), [1, 2, 3, 4, 5]),
    (lambda x, a: x * a, [1, 2, 3, 4, 5]),
    (lambda x, a: x @ a, [1, 2, 3, 4, 5]),
    (lambda x, a: x.conv(np.ones((1, 3, 2)), pads=a), [1, 2]),
    (lambda x, a: hlsgen.concatenate([x, x], a), 1),
    (lambda x, a: hlsgen.copy(x, x, (1, 2, 3), a), [1, 1, 2]),
    (lambda x, a: hlsgen.copy_channels(x, x, 1, a), 2),
]


@pytest.mark.parametrize(("call", "value"), CALLS)
def test_arguments_count_as_they_were_at_the_call(call, value):
    expected = run_golden(single(lambda x: call(x, value), X.shape), {"x": X})["y"]
    for argument in (np.array(value), np.array(value).tolist()):
        model = single(lambda x, argument=argument: call(x, argument), X.shape)
        if isinstance(argument, np.ndarray):
            argument *= 0
        elif isinstance(argument, list):
            argument.clear()
        np.testing.assert_array_equal(run_golden(model, {"x": X})["y"], expected)


def test_an_index_that_changes_and_a_generator():
    x, index = hlsgen.Input("x", (5,), "int8"), np.array([0, 1])
    a = x[index]
    index += 2
    results = run_golden(hlsgen.Model(x, [a, x[index], x.flip(at for at in [0])]), {"x": np.arange(5)})
    assert [y.tolist() for y in results.values()] == [[0, 1], [2, 3], [4, 3, 2, 1, 0]]


def test_a_tensor_with_and_without_its_name_is_one_kernel(tmp_path):
    x = hlsgen.Input("x", (7, 12), "int8")
    total = x.sum(0)
    model = hlsgen.Model(x, {"a": total + 1, "b": total.named("total") * 3})
    layers = hlsgen.convert(model, tmp_path).report().to_dict()["layers"]
    assert [layer["kernel"] for layer in layers].count("reduce") == 1
    results = run_golden(model, {"x": np.full((7, 12), 9)}, layers={"total": {"precision": "fixed<4,4,TRN,SAT>"}})
    assert (results["a"][0], results["b"][0]) == (64, 21)


def squarings(type=None):
    y = x = hlsgen.Input("x", (5,), type)
    for at in range(3):
        y = (y * y).named(f"square{at}")
    return hlsgen.Model(x, {"y": y})


@pytest.mark.parametrize("type", [None, "fixed<16,6>"])
def test_three_squarings_with_a_precision_each(type):
    x, layers = np.array([-1.5, -1, 0, 0.5, 1.25]), {f"square{at}": {"precision": "fixed<16,6>"} for at in range(3)}
    y = run_golden(squarings(type), {"x": x}, layers=layers)["y"]
    np.testing.assert_array_equal(y, np.floor(x**8 * 1024) / 1024)


def test_only_what_would_pass_64_bits_is_narrowed(tmp_path):
    project = hlsgen.convert(squarings(), tmp_path)
    x = np.array([-32, -1.5, 0, 1025 / 1024, 31.5])
    np.testing.assert_allclose(project.predict(x), x**8, rtol=0.001)
    assert project.verify().passed
    with pytest.raises(hlsgen.Error, match=r"layer 'square2'.*needs 122 bits"):
        graph_of(squarings("int16"))


def test_a_pad_value_is_held_to_the_converted_type():
    model = single(lambda x: x.pad((0, 1), constant_values=100), (2,), None)
    assert run_golden(model, {"x": [1, 2]}, precision="fixed<20,10>")["y"].tolist() == [1, 2, 100]
    with pytest.raises(hlsgen.Error, match="pad value 100 is outside fixed<16,6"):
        graph_of(model)
    with pytest.raises(hlsgen.Error, match="no -inf to pad with"):
        graph_of(single(lambda x: x.pad((0, 1), constant_values=-np.inf), (2,), "int8"))
    ignored = single(lambda x: x.pad((0, 1), constant_values=-np.inf).max(), (2,), "int8")
    assert run_golden(ignored, {"x": [-7, -9]})["y"] == -7


def test_matmul_is_numpys(tmp_path):
    rng, cases = np.random.default_rng(0), Cases()
    for shape, size in (((3, 7), (7, 5)), ((7,), (7, 5)), ((2, 3, 7), (7,)), ((7,), (1, 7, 2))):
        weights = rng.integers(-9, 9, size)
        cases.add(lambda x, w=weights: x @ w, shape, type="int8")
    for shape, size in (((7, 3), (5, 7)), ((7,), (5, 7)), ((2, 7, 3), (7,))):
        weights = rng.integers(-9, 9, size)
        cases.add(lambda x, w=weights: w @ x, shape, type="int8")
    weights = rng.normal(size=(7, 5))
    cases.add(lambda x: x.matmul(weights), (3, 7), type="fixed<8,1>", tolerance=0.005)
    cases.run(tmp_path)


@pytest.mark.parametrize(
    ("shape", "size", "attributes"),
    [
        ((1, 3, 7, 11), (5, 3, 3, 2), {}),
        ((2, 4, 7, 11), (6, 2, 2, 3), {"strides": [2, 3], "pads": [1, 0, 2, 1], "dilations": [2, 1], "group": 2}),
        ((1, 3, 17), (2, 3, 5), {"strides": [2], "pads": [2, 1]}),
    ],
)
def test_conv_is_onnxs(shape, size, attributes):
    rng = np.random.default_rng(0)
    x, weights, bias = ((rng.integers(-8, 8, each) / 8).astype("f4") for each in (shape, size, size[0]))
    source = onnx_model([node("Conv", "x w b", **attributes)], {"x": shape}, constants={"w": weights, "b": bias})
    y = run_golden(single(lambda x: x.conv(weights, bias, **attributes), shape, None), {"x": x})["y"]
    np.testing.assert_array_equal(y, run_onnxruntime(source, {"x": x})["y"])


def test_weights_in_yaml(tmp_path):
    (tmp_path / "m.yaml").write_text(
        "version: 1\ninputs: {x: {shape: [1, 1, 3], type: int8}}\noutputs: [y]\nlayers:\n"
        "  - {name: c, op: conv, inputs: [x], weights: [[[1, -2]]], bias: [0.5], pads: [1, 0]}\n"
        "  - {name: y, op: matmul, inputs: [c], weights: [[1, 0], [0, 2], [1, 1]]}\n"
    )
    assert run_golden(tmp_path / "m.yaml", {"x": [[[1, 2, 4]]]})["y"].tolist() == [[[-7, -10.5]]]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x @ x, "sizes 5 and 3 meet"),
        (lambda x: x @ np.ones((3, 2)), "vectors of 3"),
        (lambda x: x.conv(np.ones((2, 3))), "kernel axes"),
        (lambda x: x.conv(np.ones((2, 3, 1, 1))), "do not fit an input"),
        (lambda x: x.conv(np.ones((2, 3, 2)), bias=[1, 2, 3]), "each of 2 outputs"),
        (lambda x: x.conv(np.ones((2, 3, 2)), strides=[1, 1]), r"strides \(1, 1\) do not fit"),
    ],
)
def test_weights_that_do_not_fit_are_refused(function, message):
    with pytest.raises(hlsgen.Error, match=message):
        single(function, (1, 3, 5))

"""ConvTranspose and linear Resize, against onnxruntime."""

import itertools

import numpy as np
import pytest
from support import node, onnx_model, run_onnxruntime, side_by_side
from support.oracles import graph_of, run_golden

import hlsgen
from hlsgen.graph.network import Dense

COORDINATES = ("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric")


def transposed(rng, pixels, kernel, channels=(2, 3), group=1, **attributes):
    """With weights that the default precision holds exactly, and none of them zero."""
    shape = (group * channels[0], channels[1], *kernel)
    constants = {"w": rng.choice([-3, -2, -1, 1, 2, 3], shape) / 8, "b": rng.integers(-9, 9, group * channels[1]) / 4}
    nodes = [node("ConvTranspose", "x w b", group=group, **attributes)]
    return onnx_model(nodes, {"x": (1, shape[0], *pixels)}, constants=constants)


def random_transposed(rng):
    count = rng.integers(1, 3)
    pixels, kernel, strides, dilations = (rng.integers(1, top, count) for top in (7, 6, 5, 4))
    extra = rng.integers(0, strides)
    whole = (pixels - 1) * strides + (kernel - 1) * dilations + 1 + extra
    cropping = [
        {"pads": rng.integers(0, (whole + 2) // 3, (2, count)).ravel()},
        {"auto_pad": rng.choice(["SAME_UPPER", "SAME_LOWER", "VALID"])},
        {"output_shape": rng.integers((whole + 1) // 2, whole + 1)},
    ][rng.choice([0, 0, 1, 2])]
    attributes = {"strides": strides, "dilations": dilations, "output_padding": extra} | cropping
    return transposed(rng, pixels.tolist(), kernel, group=int(rng.integers(1, 4)), **attributes)


def resized(shape, **attributes):
    given = {"sizes": attributes.pop("sizes")} if "sizes" in attributes else {"scales": attributes.pop("scales")}
    inputs = ["x", "", "", "sizes"] if "sizes" in given else ["x", "", "scales"]
    return onnx_model([node("Resize", inputs, mode="linear", **attributes)], {"x": shape}, constants=given, opset=19)


def samples(model, rng):
    shapes = {info.name: [size.dim_value for size in info.type.tensor_type.shape.dim] for info in model.graph.input}
    return {name: (rng.integers(-16, 17, shape) / 16).astype("f4") for name, shape in shapes.items()}


def test_transposed_convolutions_of_every_kind():
    rng = np.random.default_rng(0)
    for _ in range(150):
        model = random_transposed(rng)
        data = samples(model, rng)
        got, expected = run_golden(model, data)["y"], run_onnxruntime(model, data)["y"]
        np.testing.assert_array_equal(got, expected, str(model.graph.node[0]), strict=True)


@pytest.mark.parametrize(("kernel", "convolutions"), [(2, 1), (3, 4), (4, 1)])
def test_no_multiplier_meets_an_inserted_zero(kernel, convolutions):
    graph = graph_of(transposed(np.random.default_rng(0), (5, 7), (kernel, kernel), strides=[2, 2]))
    weights = [each.op.weights for each in graph.nodes if isinstance(each.op, Dense)]
    assert len(weights) == convolutions
    assert sum(each.size for each in weights) == sum(map(np.count_nonzero, weights)) == 2 * 3 * kernel**2


@pytest.mark.parametrize("coordinates", COORDINATES)
def test_linear_resize_of_many_sizes(coordinates):
    rng, mode = np.random.default_rng(0), {"coordinate_transformation_mode": coordinates}
    pairs = itertools.product((1, 2, 7, 20), (1, 3, 14, 19))
    models = [resized((1, 2, old, 5), sizes=[1, 2, new, old + new], **mode) for old, new in pairs]
    models += [resized((1, 1, 5, 7), scales=[1, 1, *scales], **mode) for scales in ((1.7, 0.6), (1, 2.0), (0.5, 1.1))]
    for model in models:
        data = samples(model, rng)
        got, expected = run_golden(model, data)["y"], run_onnxruntime(model, data)["y"]
        assert got.shape == expected.shape
        np.testing.assert_allclose(got, expected, rtol=0, atol=2**-14 + 4 * 2**-17)


@pytest.mark.parametrize(("io_type", "backend"), [("io_stream", "oneapi"), ("io_parallel", "vivado")])
def test_in_c_simulation(tmp_path, io_type, backend):
    rng = np.random.default_rng(1)
    models = {
        "odd": transposed(rng, (3, 5), (3, 3), group=2, strides=[2, 2], pads=[1] * 4, output_padding=[1, 1]),
        "gaps": transposed(rng, (7,), (2,), strides=[3], dilations=[2]),
        "resized": resized((1, 2, 3, 5), sizes=[1, 2, 6, 7]),
    }
    project = hlsgen.convert(model := side_by_side(models), tmp_path, io_type=io_type, backend=backend)
    assert project.verify(samples(model, rng)).source["max_error"] < 0.0001


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"strides": [2], "output_padding": [2]}, "output padding .* must be below its stride"),
        ({"strides": [2, 2]}, "do not fit 1 spatial axes"),
        ({"pads": [-1, 0]}, "pads and output padding at least 0"),
        ({"pads": [4, 3]}, "is empty"),
        ({"pads": [1, 0], "auto_pad": "VALID"}, "both pads and auto_pad"),
        ({"kernel_shape": [2]}, "contradicts its weights"),
    ],
)
def test_invalid_transposed_convolutions(attributes, message):
    with pytest.raises(hlsgen.Error, match=message):
        graph_of(transposed(np.random.default_rng(0), (5,), (3,), **attributes))

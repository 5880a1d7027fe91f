"""ONNX's own single-node tests, the PyTorch exports, and files as exporters write them."""

import functools
import itertools
from collections import defaultdict

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from support import BACKENDS, EXPORTS, IO_TYPES, node, onnx_model, run_onnxruntime, side_by_side
from support.oracles import onnx_test_cases

import hlsgen

MOVING = ["Transpose", "Reshape", "Flatten", "Squeeze", "Unsqueeze", "ReduceMax", "ReduceMin", "ArgMax", "ArgMin"]
MOVING += ["GlobalMaxPool", "Slice", "Split", "Concat", "Pad", "Tile", "Expand", "Gather", "GatherND"]
MOVING += ["DepthToSpace", "SpaceToDepth", "Resize", "Upsample"]
SUMMING = ["ReduceSum", "ReduceMean", "GlobalAveragePool"]


@functools.cache
def node_cases():
    """By name: the model with all but its data inputs frozen, those inputs, and the outputs."""
    found = {}
    for case in onnx_test_cases():
        graph = case.model.graph
        is_linear = any(each.s == b"linear" for each in graph.node[0].attribute)  # see test_function_nodes.py
        if len(graph.node) == 1 and graph.node[0].op_type in MOVING + SUMMING and not is_linear:
            inputs, outputs = case.data_sets[0]
            data = dict(zip((info.name for info in graph.input), inputs, strict=True))
            for info in list(graph.input)[1 : None if graph.node[0].op_type != "Concat" else 0]:
                graph.initializer.append(numpy_helper.from_array(np.asarray(data.pop(info.name)), info.name))
            found[case.name] = case.model, data, dict(zip((info.name for info in graph.output), outputs, strict=True))
    return found


def reason_to_refuse(model, data, outputs):
    attributes = {each.name: each.s.decode() for each in model.graph.node[0].attribute}
    if attributes.get("mode") == "cubic":
        return "mode 'cubic' is not supported; 'nearest', 'linear' are"
    if attributes.get("coordinate_transformation_mode") == "tf_crop_and_resize":
        return "'tf_crop_and_resize' is not supported"
    return "is empty" if any(not x.size for x in (*data.values(), *outputs.values())) else None


def check_node_cases(folder, ops, simulator=None, **options):
    groups = defaultdict(dict)
    for name, case in node_cases().items():
        op = case[0].graph.node[0].op_type
        if op in ops and not reason_to_refuse(*case):
            groups[case[0].opset_import[0].version, op in SUMMING][name] = case
    for (opset, sums), cases in groups.items():
        model = side_by_side({name: case[0] for name, case in cases.items()})
        data, expected = (
            {f"{name}/{key}": x for name, case in cases.items() for key, x in case[at].items()} for at in (1, 2)
        )
        precision = "fixed<32,12>" if sums else "float32"
        precision = precision if any(x.dtype.kind == "f" for x in data.values()) else None
        project = hlsgen.convert(model, folder / f"{opset}{sums}", precision=precision, **options)
        for results in (project.predict(data, **simulator or {}), project.golden(data)):
            for name, values in expected.items():
                got = results[name] if len(expected) > 1 else results
                assert got.shape == values.shape, name
                np.testing.assert_allclose(got * 1, values * 1, rtol=0, atol=0.001 * sums, err_msg=name)
    return sum(map(len, groups.values()))


@pytest.mark.xdist_group("node_cases")
@pytest.mark.parametrize(("io_type", "backend"), [("io_stream", "vitis"), ("io_parallel", "oneapi")])
def test_single_node_cases(tmp_path, io_type, backend):
    assert check_node_cases(tmp_path, MOVING + SUMMING, io_type=io_type, backend=backend) >= 170


@pytest.mark.xdist_group("node_cases")
def test_single_node_cases_that_are_refused_by_name(tmp_path):
    refused = {name: reason for name, case in node_cases().items() if (reason := reason_to_refuse(*case))}
    assert len(refused) > 12
    for name, reason in refused.items():
        with pytest.raises(hlsgen.Error, match=f"(node|input) '.*{reason}"):
            hlsgen.convert(node_cases()[name][0], tmp_path)


@pytest.mark.parametrize(("exporter", "io_type"), list(itertools.product(("legacy", "dynamo"), IO_TYPES)))
def test_pytorch_exports_agree_with_onnxruntime(tmp_path, exporter, io_type):
    model = side_by_side({path.stem: onnx.load(path) for path in sorted(EXPORTS.glob(f"*.{exporter}.onnx"))})
    project = hlsgen.convert(model, tmp_path, io_type=io_type, backend=BACKENDS[len(exporter + io_type) % 3])
    rng = np.random.default_rng(0)
    data = {
        name: (rng.integers(-9999, 9999, shape) / 1024).astype("f4") for name, shape in project.input_shapes.items()
    }
    got = project.predict(data)
    assert len(got) == 7
    for name, expected in run_onnxruntime(model, data).items():
        np.testing.assert_array_equal(got[name], expected, err_msg=name)
    assert project.verify().source["max_error"] == 0


def test_old_opset_defaults_and_initializers_listed_as_inputs(tmp_path):
    nodes = [
        node("Reshape", "t shape", "r"),
        node("Transpose", "x", "t"),
        node("Unsqueeze", "r", "u", axes=[0]),
        node("Slice", "u", "s", starts=[1], ends=[99], axes=[2]),
        node("Pad", "s", "p", pads=[0, 1, 0, 0, 0, 2], value=1.5),
        node("Upsample", "p", "y", scales=[1.0, 2.0, 1.0]),
    ]
    model = onnx_model(nodes, {"x": ("batch", 3, 4), "shape": (np.int64, (2,))}, constants={"shape": [0, -1]}, opset=7)
    before, x = model.SerializeToString(), np.arange(12.0).reshape(1, 3, 4)
    y = hlsgen.convert(model, tmp_path).predict(x)
    np.testing.assert_array_equal(
        y, np.pad(x.T.reshape(1, 4, 3)[..., 1:], [(0, 0), (1, 0), (0, 2)], constant_values=1.5).repeat(2, 1)
    )
    assert model.SerializeToString() == before


def test_operators_against_onnxruntime(tmp_path):
    image, values = {"x": (1, 2, 5, 7)}, np.arange(14.0).reshape(1, 2, 1, 7) / 8
    models = {
        "omitted_roi": onnx_model([node("Resize", ["x", "", "s"])], image, constants={"s": [1, 1, 1.7, 0.6]}),
        "sizes": onnx_model(
            [node("Resize", ["x", "", "", "s"], nearest_mode="floor", coordinate_transformation_mode="asymmetric")],
            image,
            constants={"s": [1, 2, 13, 3]},
        ),
        "token": onnx_model([node("Concat", "c x", axis=2)], image, constants={"c": values}),
        "split": onnx_model(
            [node("Split", "x s", "a b c d", axis=1)], {"x": (7, 13, 4, 8)}, "abcd", {"s": [3, 5, 2, 3]}
        ),
        "arithmetic": onnx_model(
            [node("Sub", "c x", "a"), node("Mul", "a x", "b"), node("Clip", ["b", "", "m"], "d"), node("Div", "d m")],
            image,
            constants={"c": values, "m": 4.0},
        ),
        "to_int": onnx_model(
            [node("Cast", "x", "a", to=onnx.TensorProto.INT32), node("Div", "a n")], image, constants={"n": np.int32(3)}
        ),
        "to_bool": onnx_model([node("Relu", "x", "a"), node("Cast", "a", to=onnx.TensorProto.BOOL)], image),
        "int_mean": onnx_model(
            [node("Cast", "x", "a", to=onnx.TensorProto.INT32), node("ReduceMean", "a n")], image, constants={"n": [3]}
        ),
        "constant_output": onnx_model([node("Shape", "x")], image),
    }
    model = side_by_side(models)
    project, rng = hlsgen.convert(model, tmp_path, lanes=4), np.random.default_rng(0)
    data = {name: (rng.integers(-99, 99, shape) / 8).astype("f4") for name, shape in project.input_shapes.items()}
    got = project.predict(data)
    for name, expected in run_onnxruntime(model, data).items():
        np.testing.assert_array_equal(got[name], expected, err_msg=name)
    assert project.report(check=True).to_dict()["checked"]


def test_float_constants_and_old_folds(tmp_path):
    def model(*nodes, dtype=np.float32, **constants):
        return onnx_model(nodes, {"x": (dtype, (2, 3, 4))}, constants=constants, opset=11)

    to_float, to_int = (node("Cast", source, result, to=to) for source, result, to in (("x", "a", 1), ("b", "y", 6)))
    models = {
        "softmax": model(node("Softmax", "c", "s"), node("Add", "x s"), c=np.arange(24.0).reshape(2, 3, 4) / 9),
        "small_factor": model(node("Mul", "x c", "a"), node("Mul", "a d"), c=0.0014, d=701.3),
        "factors": model(*(node("Mul", f"{a} c", b) for a, b in itertools.pairwise("xabdefy")), c=0.9),
        "mean": model(to_float, node("ReduceMean", "a", axes=[1]), dtype=np.int8),
        "thirds": model(to_float, node("Div", "a c", "b"), to_int, dtype=np.int8, c=3.0),
        "pad": model(node("Relu", "x", "a"), node("Pad", "a p v"), p=[0, 0, 1, 0, 0, 0], v=-1.0),
    }
    project = hlsgen.convert(side_by_side(models), tmp_path)
    data = dict.fromkeys(project.input_shapes, np.arange(-12, 12).reshape(2, 3, 4))
    assert project.verify(data).source["max_error"] < 0.002


def test_a_model_wrapper_and_a_symbolic_size(tmp_path):
    from qonnx.core.modelwrapper import ModelWrapper

    wrapper = ModelWrapper(onnx_model([node("Transpose", "x", perm=[0, 2, 1])], {"x": ("n", "time", 3)}))
    with pytest.raises(hlsgen.Error, match="symbolic size 'time'; set it with --dims time=SIZE"):
        hlsgen.convert(wrapper, tmp_path)
    assert hlsgen.convert(wrapper, tmp_path, dims={"time": 5}).output_shapes == {"y": (1, 3, 5)}

"""The product of two tensors: its shapes, its storage, its folding and its rate."""

import numpy as np
import pytest
from support import Cases, node, onnx_model, run_onnxruntime
from support.oracles import graph_of, run_golden

import hlsgen


def heads(q, k, v):
    """Attention without its Softmax, on tensors of (tokens, heads, features)."""
    scores = q.transpose(1, 0, 2) @ k.transpose(1, 2, 0)
    return (scores @ v.transpose(1, 0, 2)).transpose(1, 0, 2)


def products():
    cases = Cases()
    for shapes in [((3, 2, 7), (3, 7, 5)), ((2, 1, 3, 4), (1, 3, 4, 2)), ((12,), (12,)), ((6, 1, 4), (6, 4, 2))]:
        cases.add(lambda a, b: a @ b, *shapes, type="int8")
    cases.add(lambda a, b: a @ b.T, (3, 8), (6, 8), type=["ufixed<9,2>", "fixed<30,20>"])
    cases.add(lambda a, b: a.T @ b, (4, 3), (4, 2), type=["int8", "int2"])
    cases.add(lambda x: (x @ x.swapaxes(1, 2)) @ x + x, (3, 4, 6), type="int8")
    cases.add(heads, (5, 2, 4), (6, 2, 4), (6, 2, 3), type="int8")
    return cases


@pytest.mark.parametrize(
    "options",
    [
        {"io_type": "io_parallel", "frames_per_call": 2, "backend": "oneapi"},
        {"target_cycles": 40, "free_running": True, "backend": "vivado"},
        {"frames_per_call": 3},
    ],
    ids=str,
)
def test_products_equal_numpy_and_keep_the_hardware_rules(tmp_path, options):
    products().run(tmp_path, **options)


@pytest.mark.parametrize(("options", "multipliers"), [({"reuse_factor": 4}, 12), ({"target_cycles": 200}, 4)], ids=str)
def test_folding_and_that_a_transposed_operand_needs_no_kernel(tmp_path, options, multipliers):
    """Two heads of 7 vectors, each times a matrix of 8 x 6: 672 products."""
    q, k = hlsgen.Input("q", (7, 2, 8), "int8"), hlsgen.Input("k", (6, 2, 8), "int8")
    model = hlsgen.Model([q, k], (q.transpose(1, 0, 2) @ k.transpose(1, 2, 0)).transpose(1, 0, 2))
    report = hlsgen.convert(model, tmp_path, free_running=True, **options).report(check=True).to_dict()
    assert (report["multipliers"], report["cycles_per_frame"]) == (multipliers, 672 / multipliers)
    assert {layer["kernel"] for layer in report["layers"]} <= {"matmul", "elementwise"}


def test_a_prime_length_is_padded_where_no_divisor_fits(tmp_path):
    """197 tokens, as in a ViT, take 19,700 products each way. A whole row of them is too wide for a beat."""
    cases = Cases()
    cases.add(lambda q, k: (q @ k.T) @ k, (25, 4), (197, 4), type="fixed<12,4>")
    report = cases.run(tmp_path, free_running=True, target_cycles=400)
    assert report["cycles_per_frame"] <= 400
    assert report["multipliers"] <= 2 * 2 * 19700 / 400


def test_bipolar_tensors_need_no_multiplier(tmp_path):
    steps = [node("BipolarQuant", "x one", "a"), node("Transpose", "a", "b"), node("MatMul", "a b")]
    project = hlsgen.convert(onnx_model(steps, {"x": (3, 5)}, constants={"one": 1.0}), tmp_path)
    assert project.verify().source["max_error"] == 0
    assert "by_xnor" in (tmp_path / "firmware/parameters.h").read_text()


def einsum(equation, *shapes, constant=""):
    rng = np.random.default_rng(0)
    data = {name: (rng.integers(-32, 32, shape) / 32).astype("f4") for name, shape in zip("abc", shapes, strict=False)}
    step, constants = node("Einsum", list(data), equation=equation), {name: data.pop(name) for name in constant}
    return onnx_model([step], {name: x.shape for name, x in data.items()}, constants=constants), data


@pytest.mark.parametrize(
    ("equation", "shapes"),
    [
        ("nqhd,nkhd->nhqk", [(1, 3, 2, 4), (1, 5, 2, 4)]),
        ("abc, cbd", [(2, 3, 4), (4, 3, 5)]),
        ("...ij,...kj->...ki", [(2, 1, 3, 4), (1, 5, 2, 4)]),
        ("i,j", [(3,), (4,)]),
        ("ij,ji->ij", [(3, 4), (4, 3)]),
    ],
)
@pytest.mark.parametrize("constant", ["", "a", "b"])
def test_einsum_of_tensors_and_of_weights(equation, shapes, constant):
    model, data = einsum(equation, *shapes, constant=constant)
    np.testing.assert_array_equal(run_golden(model, data)["y"], run_onnxruntime(model, data)["y"])


@pytest.mark.parametrize(
    ("equation", "shapes", "message"),
    [
        ("ij,jk,kl", [(2, 2)] * 3, "a product of 3 operands"),
        ("ij,jk->k", [(2, 3), (3, 4)], "an axis that only one operand has"),
        ("ij,jk", [(2, 3), (4, 4)], "sizes 3 and 4 meet"),
        ("ijk", [(2, 3)], r"does not fit operands of rank \[2\]"),
        ("ij->ik", [(2, 3)], "has a new one"),
        ("i+j", [(2, 3)], "is not one for 1 operand"),
    ],
)
def test_einsum_refusals(equation, shapes, message):
    with pytest.raises(hlsgen.Error, match=f"node 'y'.*{message}"):
        graph_of(einsum(equation, *shapes)[0])


def test_a_long_replay_in_which_no_beat_moves_is_no_hang(tmp_path):
    a, b = hlsgen.Input("a", (2, 300), "int8"), hlsgen.Input("b", (300, 3), "int8")
    project = hlsgen.convert(hlsgen.Model([a, b], {"y": a @ b}), tmp_path, lanes=1, layers={"y": {"simd": 1, "pe": 1}})
    assert project.report().to_dict()["cycles_per_frame"] >= 2 * 300 * 3

"""Parameters in C simulation, against numpy."""

import numpy as np
import pytest
from support import BACKENDS, cli, make, planned, random_values, stored_bits

import hlsgen
from hlsgen import Error, Input, Model, Parameter

SHAPES = {
    "gain": ((), "ufixed<8,4>"),
    "offsets": ((3,), "int12"),
    "mask": ((6, 7, 3), "bool"),
    "dark": ((6, 7, 3), "int7"),
    "limit": ((6, 1, 1), "int40"),
    "colours": ((3, 2), "int5"),
    "taps": ((2, 3, 2, 2), "int8"),
    "border": ((), "int8"),
}


def values(seed):
    rng = np.random.default_rng(seed)
    return {name: np.asarray(random_values(rng, shape, type)) for name, (shape, type) in SHAPES.items()}


def model_of_all():
    x = Input("x", (6, 7, 3), "int8")
    own = {name: Parameter(name, value, SHAPES[name][1]) for name, value in values(0).items()}
    outputs = {
        "scaled": (x * own["gain"] + own["offsets"]) * own["mask"],
        "clipped": (x - own["dark"]).clip(max=own["limit"]),
        "mixed": x @ own["colours"],
        "filtered": x.transpose(2, 0, 1)[None].conv(own["taps"], own["offsets"][:2]),
        "padded": x[0].pad(1, constant_values=own["border"]),
    }
    return Model([x], outputs)


def expected_of(x, own):
    x = x.astype(np.int64)
    windows = np.lib.stride_tricks.sliding_window_view(x, (2, 2), (1, 2))
    return {
        "scaled": (x * own["gain"] + own["offsets"]) * own["mask"],
        "clipped": np.minimum(x - own["dark"], own["limit"]),
        "mixed": x @ own["colours"],
        "filtered": (np.einsum("nhwcij,ocij->nohw", windows, own["taps"]) + own["offsets"][:2, None, None])[:, None],
        "padded": np.pad(x[:, 0], [(0, 0), (1, 1), (1, 1)], constant_values=own["border"]),
    }


FRAMES = np.random.default_rng(9).integers(-128, 128, (5, 6, 7, 3))
MODES = {
    "vivado": {"frames_per_call": 2},
    "vitis": {"free_running": True, "lanes": 1},
    "oneapi": {"free_running": True},
}


@pytest.mark.parametrize("backend", BACKENDS)
def test_a_parameter_stands_for_any_constant(tmp_path, vendor, backend):
    hlsgen.convert(model_of_all(), tmp_path, backend=backend, **MODES[backend])
    project, some = hlsgen.load(tmp_path), {name: values(2)[name] for name in ("gain", "taps")}
    np.testing.assert_equal(project.parameters, values(0))
    for given in (values(1), None, some):  # nothing stays from the run before
        expected = expected_of(FRAMES, values(0) | (given or {}))
        np.testing.assert_equal(project.golden(FRAMES, parameters=given), expected)
        np.testing.assert_equal(project.predict(FRAMES, parameters=given), expected)
    np.testing.assert_equal(project.predict(FRAMES, parameters=some, **vendor(backend)), expected)


@pytest.mark.parametrize("backend", ["vitis", "oneapi"])
def test_io_parallel(tmp_path, vendor, backend):
    x, gain, matrix = Input("x", (2, 3), "int8"), Parameter("gain", 3, "int4"), Parameter("m", np.eye(3), "int6")
    project = hlsgen.convert(
        Model([x], x @ matrix * gain), tmp_path, backend=backend, io_type="io_parallel", frames_per_call=2
    )
    data, given = FRAMES[:, 0, :2], {"gain": -5, "m": np.arange(9).reshape(3, 3)}
    np.testing.assert_array_equal(project.predict(data), 3 * data)
    for simulator in ({}, vendor(backend)):
        np.testing.assert_array_equal(project.predict(data, parameters=given, **simulator), data @ given["m"] * -5)


def test_the_checks_pass(tmp_path):
    project = hlsgen.convert(model_of_all(), tmp_path, namespace="ip")
    assert project.verify(parameters=values(3)).mismatches == 0
    assert "settings" in project.report(check=True, stall_seed=1).to_html()
    assert "PASS" in make(tmp_path).stdout


def test_a_gain_keeps_the_rate_and_takes_no_ram(tmp_path):
    x = Input("x", (48, 64, 3), "uint8")
    model = Model([x], x * Parameter("gain", 1, "ufixed<8,2>") + Parameter("offsets", [0, 0, 0], "int9"))
    figures = hlsgen.convert(model, tmp_path, free_running=True).report().to_dict()
    assert figures["cycles_per_frame"] == 48 * 64
    assert figures["resources"]["bram18"] == 0
    assert stored_bits(planned(model, free_running=True)) < 4000


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"gain": 16}, "'gain': its values go from 16 to 16, and ufixed<8,4> holds 0 to 15.9"),
        ({"gain": -0.5}, "holds 0 to"),
        ({"gain": 0.3}, "does not hold 0.3, and its nearest value is 0.3125"),
        ({"gain": np.nan}, "NaN"),
        ({"offsets": [1, 2.5, 3]}, "int12 does not hold 2.5"),
        ({"offsets": [1, 2]}, r"numbers of shape \(3,\)"),
        ({"gian": 1}, "did you mean 'gain'"),
        ([1], "a mapping"),
    ],
)
def test_values_that_the_type_does_not_hold_are_refused(tmp_path, given, message):
    x = Input("x", 3, "int8")
    model = Model([x], x * Parameter("gain", 1, "ufixed<8,4>") + Parameter("offsets", [0, 0, 0], "int12"))
    with pytest.raises(Error, match=message):
        hlsgen.convert(model, tmp_path).golden(np.zeros(3), parameters=given)


def test_a_gain_before_float_weights_may_take_any_value_of_its_type(tmp_path):
    x, weights = Input("x", 8, "fixed<12,1>"), np.random.default_rng(0).normal(size=(8, 4))
    project = hlsgen.convert(Model([x], (x * Parameter("gain", 0.1, "ufixed<20,8>")) @ weights), tmp_path)
    data = np.random.default_rng(1).integers(-2048, 2048, (20, 8)) / 2048
    for gain in (0.1, 255):
        expected = gain * data @ weights
        assert np.abs(project.predict(data, parameters={"gain": gain}) - expected).max() < 0.01 * expected.max()


def test_yaml(tmp_path):
    (tmp_path / "m.yaml").write_text("""
version: 1
inputs: {x: {shape: [4], type: uint8}}
parameters:
  gain: {value: 2, type: uint4}
  floor: {value: 7, shape: [4], type: uint8}
layers:
  - {name: scaled, op: multiply, inputs: [x, gain]}
  - {name: y, op: clip, inputs: [scaled], min: floor}
outputs: [y]
""")
    assert "PASS" in cli("csim", tmp_path / "m.yaml", "-o", tmp_path / "p").output
    got = hlsgen.load(tmp_path / "p").predict([0, 1, 2, 3], parameters={"gain": 3})
    assert got.tolist() == [7, 7, 7, 9]

"""The registers: the Verilog behind them, the host code that sets them, and their map."""

import runpy
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from support import BACKENDS, planned, random_values
from support.board import Loopback
from support.cocotb_runner import run_cocotb
from support.networks import quantized_mlp

import hlsgen
from hlsgen import Error, Input, Model, Parameter

RUNTIME = {"runtime_weights": True}
SHAPES = {"gain": (), "dark": (5, 7, 2), "mix": (2, 3), "fc.weights": (3, 2)}
"""One lies in registers, two are copied into RAMs, and the weights go straight to theirs."""


def values(seed):
    rng = np.random.default_rng(seed)
    return {name: rng.integers(-128, 128, shape) for name, shape in SHAPES.items()}


def model_of_each_store():
    x, first = Input("x", (5, 7, 2), "int8"), values(0)
    gain, dark, mix = (Parameter(name, first[name], "int8") for name in ("gain", "dark", "mix"))
    turned = (x * gain - dark).transpose(1, 0, 2).named("turn")
    return Model([x], {"y": (turned @ mix @ first["fc.weights"].astype("int8")).named("fc")})


def expected(x, own):
    return np.swapaxes(x * own["gain"] - own["dark"], -3, -2) @ own["mix"] @ own["fc.weights"]


FRAMES = np.random.default_rng(9).integers(-128, 128, (3, 5, 7, 2))
MODES = {
    "vivado": {"ports": {"x": {"port_format": "memory"}}, "frames_per_call": 2},
    "vitis": {"free_running": True, "layers": {"fc": RUNTIME, "turn": {"storage": "external"}}},
    "oneapi": {"port_format": "memory"},
}


@pytest.mark.parametrize("backend", BACKENDS)
def test_parameters_beside_external_memory(tmp_path, open_tools, backend):
    options = {"layers": {"fc": RUNTIME}} | MODES[backend]
    project = hlsgen.convert(model_of_each_store(), tmp_path, backend=backend, memory_bits=64, **options)
    some = {name: values(1)[name] for name in ("gain", "mix")}
    for given in (values(2), some, {}):  # the Verilog that is made for the first has the defaults all the same
        for simulator in ("rtl", "portable"):
            got = project.predict(FRAMES, simulator=simulator, parameters=given)
            np.testing.assert_array_equal(got, expected(FRAMES, values(0) | given))


def test_io_parallel_in_the_verilog(tmp_path, open_tools):
    x, wide, matrix = Input("x", 2, "int8"), Parameter("wide", [1, -2], "int40"), Parameter("m", np.eye(2), "int6")
    project = hlsgen.convert(Model([x], x @ matrix + wide), tmp_path, io_type="io_parallel", namespace="ip")
    data, given = FRAMES[0, 0], {"wide": [-(1 << 39), 1 << 33], "m": [[1, -2], [3, 31]]}
    np.testing.assert_array_equal(project.predict(data, "rtl"), data + np.array([1, -2]))
    np.testing.assert_array_equal(project.predict(data, "rtl", parameters=given), data @ given["m"] + given["wide"])


def test_the_host_code_waits_for_a_call_to_end(tmp_path, open_tools):
    options = {"port_format": "dma", "frames_per_call": 2, "layers": {"fc": RUNTIME}}
    project = hlsgen.convert(model_of_each_store(), tmp_path / "project", **options)
    updates = [values(1), {name: values(2)[name] for name in ("gain", "mix")}]
    frames, bad_frames = run_cocotb(
        project.verilog(),
        "myproject",
        "benches.host",
        tmp_path,
        host_code=str(project.path / "host/myproject_control.py"),
        packet=project.pack(FRAMES[0]),
        updates=updates,
        last={"mix": values(3)["mix"]},
    )
    sets = [values(0)] * 4 + [values(1)] * 4 + [values(1) | updates[1]] * 4
    sets += [sets[-1] | {"mix": values(3)["mix"]}] * 2
    np.testing.assert_array_equal(project.unpack(b"".join(frames)), [expected(FRAMES[0], own) for own in sets])
    assert bad_frames == {"x": 1}


ROUNDINGS = ("TRN_ZERO", "RND", "RND_ZERO", "RND_MIN_INF", "RND_INF", "RND_CONV")
TYPES = {f"p{mode.lower()}": f"fixed<6,4,{mode},SAT>" for mode in ROUNDINGS}
TYPES |= {"plain": "ufixed<9,3>", "flags": "bool", "long40": "int40", "long60": "int60"}
C_HOST = """
#include <stdio.h>
static void show(void *base, unsigned offset, unsigned value) { (void)base, printf("%%u %%u\\n", offset, value); }
#define A_B_MYPROJECT_WRITE(base, offset, value) show(base, offset, value)
#define A_B_MYPROJECT_READ(base, offset) ((void)(base), 0u)
#include "host/myproject_control.h"
int main(void) {
%s
    return 0;
}
"""


def writes_of_c(project, *statements):
    (project.path / "main.c").write_text(C_HOST % "\n".join(statements))
    flags = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Werror"]
    subprocess.run(["g++", "-x", "c", *flags, "main.c", "-o", "main"], cwd=project.path, check=True)
    printed = subprocess.run([project.path / "main"], capture_output=True, text=True, check=True).stdout
    return [tuple(map(int, line.split())) for line in printed.splitlines()]


def setting(name, given, result="OK", type="double"):
    numbers = ", ".join(map(repr, np.ravel(given).astype(float if type == "double" else int).tolist()))
    return f"if (a_b_myproject_set_{name}(0, (const {type}[]){{{numbers}}}) != A_B_MYPROJECT_{result}) return 1;"


def test_python_and_c_make_the_projects_writes(tmp_path):
    x, rng = Input("x", (3, 17), "int8"), np.random.default_rng(0)
    outputs = {f"y{name}": x + Parameter(name, np.zeros(17), type) for name, type in TYPES.items()}
    outputs["product"] = (x @ rng.integers(-8, 8, (17, 6)).astype("int8")).named("fc")
    layers = {"fc": RUNTIME | {"pe": 3, "simd": 1}}
    project = hlsgen.convert(Model([x], outputs), tmp_path, namespace="a::b", layers=layers)
    host = runpy.run_path(str(tmp_path / "host/myproject_control.py"))
    given = {name: np.arange(-8, 9) * 0.1875 for name in TYPES}  # with ties on both sides of zero
    given |= {name: random_values(rng, 17, TYPES[name]) for name in ("plain", "flags", "long40", "long60")}
    given["fc.weights"] = rng.integers(-128, 128, (17, 6))
    assert host["register_writes"](parameters=given) == project.register_writes(parameters=given)

    calls = [setting(k.replace(".", "_"), v, type="int64_t" if k == "long60" else "double") for k, v in given.items()]
    refused = [setting("plain", [value] * 17, "REFUSED") for value in (8, -0.5, 0.02)]
    one_by_one = [write for name, own in given.items() for write in project.register_writes(parameters={name: own})]
    assert writes_of_c(project, *calls, *refused) == one_by_one
    for wrong, message in (({"plain": 8}, "holds 0 to"), ({"plain": 0.02}, "does not hold"), ({"p": 1}, "'p'")):
        with pytest.raises(ValueError, match=message):
            host["register_writes"](parameters=wrong)
        with pytest.raises(Error, match=message):
            project.register_writes(parameters=wrong)


def test_the_host_code_applies_the_weights_quantizer(tmp_path):
    project = hlsgen.convert(quantized_mlp(), tmp_path, layers={"*": RUNTIME})
    given = {name: -0.7 * own for name, own in project.parameters.items()}
    host = runpy.run_path(str(tmp_path / "host/myproject_control.py"))
    assert host["register_writes"](parameters=given) == project.register_writes(parameters=given)


def test_addresses_counts_and_parameters_share_one_map(tmp_path):
    ports = {"x": {"port_format": "dma"}, "y": {"port_format": "memory"}}
    project = hlsgen.convert(model_of_each_store(), tmp_path, namespace="a::b", memory_bits=64, ports=ports)
    writes = project.register_writes(ports={"y": 5 << 32 | 64}, parameters={"gain": -2})
    assert writes[:2] == [(0x18, 64), (0x1C, 5)] and writes[-2:] == [(0x400, 0), (0, 1)]
    address = "if (a_b_myproject_set_y_address(0, 5ull << 32 | 64) || !a_b_myproject_set_y_address(0, 1)) return 1;"
    assert writes_of_c(project, address, setting("gain", -2), "a_b_myproject_start(0);") == writes
    readme, top = ((tmp_path / name).read_text() for name in ("README.md", "firmware/myproject.cpp"))
    assert "| 0x024 | `x_bad_frames` |" in readme and "port=x_bad_frames bundle=control offset=0x24" in top
    assert f"| {writes[4][0]:#05x} | `gain` |" in readme and writes[4][1] == 0xFE


def test_counts_that_would_reach_the_parameters_are_refused():
    inputs = [Input(f"x{at}", 1, "int8") for at in range(126)]
    with pytest.raises(Error, match="registers for addresses and counts end is 1,032"):
        planned(Model(inputs, hlsgen.concatenate(inputs) * Parameter("gain", 1, "int4")), port_format="dma")


def test_the_pynq_driver_sets_parameters_before_it_sends(tmp_path, monkeypatch):
    x = Input("x", 4, "int16")
    model = Model([x], {"y": x.clip(max=Parameter("limit", 9, "int16"))})
    project, board, writes = hlsgen.convert(model, tmp_path, port_format="dma"), Loopback({"x": 8}, {"y": 8}), []
    board.myproject_0 = SimpleNamespace(write=lambda *write: writes.append((write, len(board.senders[0].transfers))))
    monkeypatch.setitem(sys.modules, "pynq", board.as_pynq())
    monkeypatch.syspath_prepend(tmp_path / "host")
    run = runpy.run_path(str(tmp_path / "host/myproject_pynq.py"))["run"]
    del sys.modules["myproject_host"], sys.modules["myproject_control"]
    run(board, [1, 2, 3, 4], {"limit": 5})
    assert writes == [(write, 0) for write in project.register_writes(parameters={"limit": 5})]


def test_the_pynq_driver_on_memory_ports(tmp_path, open_tools):
    x, weights = Input("x", (3, 5), "int8"), np.arange(-6, 6).reshape(3, 4)
    model = Model([x], {"y": ((x * Parameter("gain", 3, "int4")).T @ weights).named("fc")})
    options = {"port_format": "memory", "frames_per_call": 2, "layers": {"fc": {"storage": "external"}}}
    project, data = hlsgen.convert(model, tmp_path / "project", memory_bits=32, **options), FRAMES[:, :3, :5, 0]
    (project.path / "host/memory.bin").write_bytes(project.weight_bytes())
    job = {"host_code": str(project.path / "host"), "x": data, "parameters": [None, {"gain": -8}, None]}
    results = run_cocotb(project.verilog(), "myproject", "benches.overlay", tmp_path, **job)
    np.testing.assert_array_equal(results, [gain * np.swapaxes(data, 1, 2) @ weights for gain in (3, -8, -8)])

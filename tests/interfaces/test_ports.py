"""The formats of ports, their bytes, and the host code."""

import itertools
import re
import runpy
import subprocess
import sys

import numpy as np
import pytest
from support import AMD_HEADERS, ROOT, Cases, cli, edit, node, onnx_model, random_values, side_by_side, single
from support.board import BITS, DMA, Board, add_port_formats

import hlsgen
from hlsgen.types import OVERFLOWS, ROUNDINGS


def host_of(project):
    return runpy.run_path(str(project.path / "host/myproject_host.py"))


def test_formats_in_verilog(tmp_path, open_tools):
    cases = add_port_formats(Cases())
    project = cases.convert(tmp_path, backend="oneapi", frames_per_call=2)
    cases.check(project, simulator="rtl")
    pins = {
        name: int(top) + 1
        for top, name in re.findall(r"put wire \[(\d+):0\] (\w+_T\w+)", project.verilog().read_text())
    }
    assert {name: bits for name, bits in pins.items() if name.startswith(("case0", "case1"))} == {
        **{"case0_in0_TDATA": 64, "case0_in0_TKEEP": 8, "case0_in0_TLAST": 1, "case1_in0_TDATA": 51},
        **{"case0_TDATA": 32, "case0_TKEEP": 4, "case0_TLAST": 1, "case1_TDATA": 68},
        **{"case0_in0_TSTRB": 8, "case0_TSTRB": 4},
    }


def test_the_readme_and_the_report_give_the_same_widths(tmp_path):
    ports = add_port_formats(Cases()).run(tmp_path, free_running=True)["ports"]
    assert [port["bits"] for port in ports] == [64, 51, 64, 1024, 3, 32, 68, 1024, 2240, 8]
    readme = (tmp_path / "README.md").read_text()
    for port in ports:
        row = rf"\| `{port['identifier']}` \| {port['format']} \| .* \| {port['bits']} \| {port['lane_bits']} bit"
        assert re.search(row, readme)
    assert "| `case0` | 11 | 42 | 2 of 4 |" in readme
    assert "may pad each lane" in readme and "\n- `case4_in0`\n" in readme


def test_the_amd_top_function_takes_the_vendors_words(tmp_path):
    """A header with just the members that AMD's has stands in for it."""
    model = single(lambda x: x.T, (2, 3), "int12")
    hlsgen.convert(model, tmp_path, backend="vivado", free_running=True, ports={"x": BITS, "y": DMA | {"lanes": 4}})
    members = "ap_uint<D> data; ap_uint<D / 8> keep, strb; ap_uint<1> last;"
    (tmp_path / "ap_axi_sdata.h").write_text(f"template <int D, int, int, int> struct ap_axiu {{ {members} }};")
    arguments = "hls::stream<ap_uint<36> > &, hls::stream< ::ap_axiu<64, 0, 0, 0> > &"
    (tmp_path / "mine.cpp").write_text(f'#include "firmware/myproject.cpp"\nvoid (*top)({arguments}) = myproject;\n')
    words = ["g++", "-std=c++11", "-Wall", "-Werror", "-I.", "-isystem", AMD_HEADERS, "mine.cpp", "myproject_test.cpp"]
    done = subprocess.run(words, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[:3000]
    assert b"PASS" in subprocess.check_output("./a.out", cwd=tmp_path)


def test_a_wrong_tlast_fails_the_simulations(tmp_path, open_tools):
    project = hlsgen.convert(single(lambda x: x, (6,)), tmp_path, lanes=4, **DMA)
    edit(tmp_path / "firmware/parameters.h", "last_bytes = 4", "last_bytes = 8")
    for simulator, message in (("portable", "stream y marks the wrong"), ("rtl", "y has a wrong TLAST or TKEEP")):
        with pytest.raises(hlsgen.ToolError, match=message):
            project.predict(np.zeros(6), simulator=simulator)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (DMA | {"lanes": 3}, "port 'x': 3 lanes of 16 bits make a beat of 48.* to 1, 2, 4, 8, 16, 32 or 64$"),
        ({"ports": {"y": DMA | {"lanes": 128}}}, "port 'y': 128 lanes of 16 bits make a beat of 2,048"),
        (DMA | {"ports": {"y": {"packing": "rows"}}}, "port 'y': .* implies dense"),
        (BITS | {"io_type": "io_parallel"}, "`port_format` is for streams"),
        ({"ports": {"x": {"port_format": "bit"}}}, "unknown port_format 'bit'; did you mean 'bits'"),
    ],
)
def test_refusals(tmp_path, options, message):
    with pytest.raises(hlsgen.Error, match=message):
        hlsgen.convert(single(lambda x: x.T, (2, 3), "int12"), tmp_path, **options)


def test_the_flag_and_the_default_lanes(tmp_path):
    assert cli("convert", ROOT / "examples/copy.yaml", "-o", tmp_path / "a", "--port-format", "DMA").exit_code == 0
    assert "StreamingBeat<ac_int<32,false>,true,true>" in (tmp_path / "a/README.md").read_text()
    hlsgen.convert(single(lambda x: x.T, (3, 100)), tmp_path / "b", **DMA)
    assert re.findall(r"ap_axiu<(\d+)", (tmp_path / "b/README.md").read_text()) == ["1024", "32"]


def test_bytes(tmp_path):
    model, x = single(lambda x: x, (2, 3), "fixed<12,8>"), np.array([[1, -1, 0.0625], [2, 3, -128]])
    for number, (options, expected) in enumerate(
        [
            (DMA | {"lanes": 4}, "1000 f0ff 0100 2000 3000 00f8"),
            (DMA | {"ports": {"x": {"axis": 0}, "y": {"axis": 0}}}, "1000 2000 f0ff 3000 0100 00f8"),
            (BITS, "1000ff0100 2000030008"),
            (BITS | {"ports": {"x": {"lanes": 2}, "y": {"lanes": 2}}}, "1000ff 010000 200003 0008"),
        ]
    ):
        project, data = hlsgen.convert(model, tmp_path / str(number), **options), bytes.fromhex(expected)
        host = host_of(project)
        for pack, unpack in ((project.pack, project.unpack), (host["pack"], host["unpack"])):
            assert pack(x) == data and pack([x, x]) == pack({"x": x}) * 2
            assert unpack(data).tolist() == x.tolist()
            assert unpack(np.frombuffer(data * 3, np.uint8)).tolist() == [x.tolist()] * 3
    with pytest.raises(hlsgen.Error, match="output 'y' has 12 bytes, and a frame has 11"):
        project.unpack(data + b"\0")
    with pytest.raises(ValueError, match=r"give numbers of shape \(2, 3\)"):
        host["pack"](x.T)
    with pytest.raises(hlsgen.Error, match=r"port 'x' is a struct of 12-bit lanes.*'dma'"):
        hlsgen.convert(model, tmp_path / "struct").pack(x)


def test_the_host_module_rounds_and_saturates_as_hlsgen_does(tmp_path):
    types = [f"fixed<6,3,{rounding},{overflow}>" for rounding, overflow in itertools.product(ROUNDINGS, OVERFLOWS)]
    types += ["ufixed<5,7,RND,SAT>", "ufixed<64,64,TRN,SAT>", "int64", "int33", "uint3", "bool", "float16", "float32"]
    inputs = [hlsgen.Input(f"x{at}", (5,), type) for at, type in enumerate(types)]
    project = hlsgen.convert(hlsgen.Model(inputs, {f"y{at}": x for at, x in enumerate(inputs)}), tmp_path, **BITS)
    host = host_of(project)
    reals = np.concatenate([np.arange(-200, 200) / 32, [1e30, -1e30, 2.0**63, 1e308, -0.0]])
    for values in (reals, reals[:-5].astype("f4"), np.arange(-300, 300), np.arange(255, dtype="u1")):
        x = {each.name: values.reshape(-1, 5) for each in inputs}
        packed = host["pack"](x)
        assert packed == project.pack(x)
        results = host["unpack"]({name.replace("x", "y"): data for name, data in packed.items()})
        for name, expected in project.golden(x).items():
            np.testing.assert_array_equal(results[name], expected, strict=True)


def test_the_host_module_has_the_input_quantizers(tmp_path):
    shape, scales = {"x": (1, 3, 4)}, np.array([[0.1], [0.25], [0.3]])
    quant = {"s": scales, "z": 1.0, "b": 5.0}
    models = {
        mode.lower(): onnx_model(
            [node("Quant", "x s z b", signed=1, narrow=1, rounding_mode=mode)], shape, constants=quant
        )
        for mode in ("ROUND", "CEIL", "FLOOR", "UP", "DOWN", "HALF_UP", "HALF_DOWN")
    }
    models["sign"] = onnx_model([node("BipolarQuant", "x s")], shape, constants={"s": 0.5})
    linear = [node("QuantizeLinear", "x s z", "q"), node("DequantizeLinear", "q s z")]
    models["linear"] = onnx_model(linear, shape, constants={"s": 0.05, "z": np.uint8(3)})
    project = hlsgen.convert(side_by_side(models), tmp_path, channels_last=True, lanes=2, **DMA)
    x = dict.fromkeys(project.input_shapes, np.arange(-480, 480).reshape(-1, 3, 4) / 40)
    assert host_of(project)["pack"](x) == project.pack(x)
    alone = "import sys, myproject_host; assert 'hlsgen' not in sys.modules"
    subprocess.run([sys.executable, "-B", "-c", alone], cwd=tmp_path / "host", check=True)


@pytest.mark.parametrize("options", [{"free_running": True}, {"frames_per_call": 2}])
def test_the_pynq_example_against_the_verilog(tmp_path, monkeypatch, open_tools, options):
    """Padding lanes arrive as junk here, which the sum and the padded output would show."""
    a, b = hlsgen.Input("a", (3, 5), "fixed<10,4>"), hlsgen.Input('b "1"', (5, 3), "uint7")
    project = hlsgen.convert(
        hlsgen.Model([a, b], {"y": a.T * b, "total": a.sum()}), tmp_path, lanes=4, **DMA, **options
    )
    rng = np.random.default_rng(0)
    x = {"a": random_values(rng, (3, 3, 5), "fixed<10,4>"), 'b "1"': random_values(rng, (3, 5, 3), "uint7")}
    np.savez(tmp_path / "x.npz", **x)
    board = Board(project)
    monkeypatch.setitem(sys.modules, "pynq", board.as_pynq())
    monkeypatch.syspath_prepend(tmp_path / "host")
    monkeypatch.setattr(sys, "argv", ["", "overlay.bit", str(tmp_path / "x.npz"), str(tmp_path / "y.npz")])
    runpy.run_path(str(tmp_path / "host/myproject_pynq.py"), run_name="__main__")
    del sys.modules["myproject_host"]

    assert [b"".join(each.transfers[:3]) for each in board.senders] == list(project.pack(x).values())
    received = project.unpack({each.name: b"".join(each.transfers[:3]) for each in board.receivers})
    for results in (np.load(tmp_path / "y.npz"), received):
        np.testing.assert_array_equal(results["y"], x["a"].transpose(0, 2, 1) * x['b "1"'])
        np.testing.assert_array_equal(results["total"], x["a"].sum((1, 2)))


def test_the_radar_and_the_camera(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples/dma_bytes.py"))
    assert re.findall(r"(\w+): send ([\d,]+) bytes", capsys.readouterr().out) == [
        ("radar", "64,000"),
        ("camera", "57,600"),
    ]

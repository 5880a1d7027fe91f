"""The default check runs the statements that are synthesized, and so sees each of them break."""

import re
import subprocess

import numpy as np
import pytest
from support import ROOT, edit, make, node, onnx_model, single
from support.every_kernel import every_kernel

import hlsgen

LIBRARY = ROOT / "nnet_utils"
RNG = np.random.default_rng(0)


def pair(function, first, second, also=None):
    a, b = hlsgen.Input("a", first, "int8"), hlsgen.Input("b", second, "int8")
    return hlsgen.Model([a, b], {"y": function(a, b)} | ({"z": also(a, b)} if also else {}))


def indexed(function, shape, count):
    """With addresses of two bits, so that all are in range."""
    x, at = hlsgen.Input("x", shape, "int8"), hlsgen.Input("at", (count,), "uint2")
    return hlsgen.Model([x, at], {"y": function(x, at)})


def recurrent():
    weights = {"w": RNG.uniform(-1, 1, (1, 2, 1)), "r": RNG.uniform(-1, 1, (1, 2, 2))}
    return onnx_model([node("RNN", "x w r", hidden_size=2)], {"x": (3, 1, 1)}, constants=weights, opset=13)


def pool():
    return onnx_model([node("MaxPool", "x", kernel_shape=(2, 2))], {"x": (1, 2, 4, 5)})


def two_arrays():
    return pair(lambda a, b: a.clip(-9, 9) * 200, (7,), (7,), also=lambda a, b: b * 200)


IN_MEMORY = {"memory_bits": 64, "port_format": "memory"}
OUTSIDE = {"memory_bits": 64, "layers": {"y": {"storage": "external"}}}

# For each kernel: a model that runs it, its options, a piece of the datapath, and that piece broken.
BREAKS = {
    "dense": (
        lambda: single(lambda x: x @ RNG.integers(-9, 9, (6, 4)), (6,)),
        {"reuse_factor": 6},
        "add(x, row.value)",
        "add(x, 0)",
    ),
    "elementwise": (
        lambda: single(lambda x: x * 3, (4, 2)),
        {},
        "in.read()...",
        "(in.read(), decltype(in.read())())...",
    ),
    "embed": (
        lambda: single(lambda x: hlsgen.take(RNG.integers(-9, 9, (4, 6)), x, 0), (5,), "uint2"),
        {"lanes": 2},
        "self.addresses, self.beat.value)",
        "self.addresses, 0)",
    ),
    "gather": (
        lambda: indexed(lambda x, at: x[at], (4, 2), 5),
        {},
        "word[i] = ram[address][i]",
        "word[i] = ram[address][i ^ 1]",
    ),
    "scatter": (
        lambda: indexed(lambda x, at: hlsgen.scatter(np.zeros((4, 2), int), at, x, reduce="sum"), (9, 2), 9),
        {},
        "merged<CFG>(earlier[i], next.values[i])",
        "next.values[i]",
    ),
    "top_k": (lambda: single(lambda x: hlsgen.top_k(x, 3), (2, 7)), {"lanes": 2}, "? values[above] :", "? value :"),
    "fork": (lambda: single(lambda x: x + x.T, (4, 4)), {}, "out.write(beat);", "out.write(beat), beat[0] = beat[1];"),
    "hold": (
        lambda: single(lambda x: x + hlsgen.Parameter("dark", RNG.integers(-9, 9, (40, 4)), "int8"), (40, 4)),
        {},
        "result.put(out, row);",
        "row[0] = row[1], result.put(out, row);",
    ),
    "loaded_dense": (
        lambda: single(lambda x: x @ hlsgen.Parameter("w", RNG.integers(-9, 9, (6, 4)), "int8"), (6,)),
        {"reuse_factor": 6},
        "NNET_TABLE_READ(table, ram, weights)",
        "NNET_TABLE_READ(table, ram, weights) weights[0] = weights[1];",
    ),
    "matmul": (
        lambda: pair(lambda a, b: a @ b, (3, 4), (4, 2)),
        {},
        "word[i] = ram[address][i]",
        "word[i] = ram[address][i ^ 1]",
    ),
    "merge": (lambda: single(lambda x: x.pad(((2, 3), (0, 0))), (9, 2)), {"lanes": 2}, "? given[i]", "? given[0]"),
    "pack": (lambda: single(lambda x: x, (8,)), {"port_format": "dma"}, "code(given[i])", "code(given[0])"),
    "reduce": (lambda: single(lambda x: x.sum(0), (6, 2)), {}, "later_values[i]", "later_values[0]"),
    "reorder": (
        lambda: single(lambda x: x[::-1], (9, 2)),
        {},
        "beat[i] = ram[address][i]",
        "beat[i] = ram[address][i ^ 1]",
    ),
    "repack": (
        lambda: single(lambda x: x[:, 1:], (6, 8)),
        {"lanes": 4, "packing": "dense"},
        "self.start_of_beat(spare)",
        "0",
    ),
    "repeat": (
        lambda: single(lambda x: x.take([0, 0, 1, 2, 2], 0), (3, 9)),
        {"lanes": 1},
        "ram, beat, self.replays)",
        "ram, beat, false)",
    ),
    "scan": (recurrent, {}, "= make<vector_t>(code(next[i * CFG::states]))", "= make<vector_t>(0)"),
    "shuffle": (
        lambda: single(lambda x: x.take(RNG.permutation(24)), (24,)),
        {"lanes": 4},
        "CFG::bank_to_send::at(row, i)",
        "i",
    ),
    "swap": (
        lambda: single(lambda x: x.T, (8, 8)),
        {"lanes": 4},
        "(beat, loaded, self.reader.turn)",
        "(beat, loaded, 0)",
    ),
    "frame_packets": (lambda: single(lambda x: x, (8,)), {"port_format": "dma"}, "get(given, i)", "get(given, 0)"),
    "frame_video": (lambda: single(lambda x: x, (2, 2, 3)), {"port_format": "video"}, ": pixels[i]", ": pixels[0]"),
    "recall": (
        lambda: pair(lambda a, b: b.clip(-9, 9) + a.clip(-50, 50), (4,), (4,), also=lambda a, b: a * 3),
        {"free_running": True, "state": {"y": "a"}},
        "beat = in.read();",
        "beat = in.read(), beat[0] = beat[1];",
    ),
    "fetch": (two_arrays, IN_MEMORY, "lanes_t beat = given;", "lanes_t beat = given; beat[0] = beat[1];"),
    "store": (two_arrays, IN_MEMORY, "lanes_t placed = beat;", "lanes_t placed = beat; placed[0] = placed[1];"),
    "arbitrate": (two_arrays, IN_MEMORY, "write(asked)", "write(command_for(address_in(asked), bytes_in(asked) - 1))"),
    "deal": (
        two_arrays,
        IN_MEMORY,
        "one_of<0, CFG::clients>::w",
        "beat[0] = beat[CFG::lanes - 1], one_of<0, CFG::clients>::w",
    ),
    "collect": (two_arrays, IN_MEMORY, "words.write(word);", "word[0] = word[1], words.write(word);"),
    "ring": (
        lambda: single(lambda x: x[::-1], (9, 4)),
        OUTSIDE | {"burst_bytes": 32},
        "read_at, self.base,",
        "read_at, with_address<address_beat>(address_in(self.base) + 8),",
    ),
    "streamed_dense": (
        lambda: single(lambda x: x @ RNG.integers(-9, 9, (6, 4)), (3, 6)),
        OUTSIDE,
        "word[i] = ram[address][i]",
        "word[i] = ram[address][lanes - 1 - i]",
    ),
    "unpack": (lambda: single(lambda x: x, (8,)), {"port_format": "bits"}, "get(given, i)", "get(given, 0)"),
    "window": (pool, {"channels_last": True}, "taps[x * column_size + y * lanes + c]", "taps[x * column_size + c]"),
    "wire": (lambda: single(lambda x: x[:, ::-1], (3, 4)), {}, "all[source_of::at(i)]", "all[i]"),
}


def test_each_kernel_has_a_break():
    assert set(BREAKS) == {path.stem for path in LIBRARY.glob("kernels/*/*.h")}


@pytest.mark.parametrize("kernel", BREAKS)
def test_every_check_fails_on_a_broken_datapath(tmp_path, kernel):
    model, options, old, new = BREAKS[kernel]
    project = hlsgen.convert(model(), tmp_path, **options)
    edit(next(tmp_path.glob(f"firmware/nnet_utils/kernels/*/{kernel}.h")), old, new)
    with pytest.raises(hlsgen.MismatchError, match="mismatches with the golden model"):
        project.verify()
    with pytest.raises(hlsgen.ToolError, match="differ from the golden model"):
        project.report(check=True)
    assert re.search(r"FAIL: [1-9]\d* mismatches", make(tmp_path, "CXXFLAGS=-O0").stdout)


@pytest.mark.parametrize(
    ("claim", "false_claim"),
    [(r"NNET_UNSIGNED\(\d+,", "NNET_UNSIGNED(2,"), (r"(NNET_WITHIN\(\w+, \d+), \d+", r"\1, 3")],
)
def test_the_check_fails_on_adders_that_are_too_narrow(tmp_path, claim, false_claim):
    project = hlsgen.convert(single(lambda x: x @ np.array([[3, -5], [7, 1], [-2, 6]]), (3,), "int8"), tmp_path)
    (weights,) = tmp_path.glob("firmware/weights/*.h")
    weights.write_text(re.sub(claim, false_claim, weights.read_text()))
    with pytest.raises(hlsgen.MismatchError, match="mismatches with the golden model"):
        project.verify()


def test_no_kernel_asks_who_compiles_it():
    for path in [*LIBRARY.glob("kernels/*/*.h"), *LIBRARY.glob("blocks/*.h")]:
        guard = f"#ifndef NNET_{path.relative_to(LIBRARY).parts[0].upper()}_{path.stem.upper()}_H"
        assert re.findall(r"^\s*#\s*(?:if|el).*", path.read_text(), re.MULTILINE) == [guard], path


def test_one_file_states_every_macro_that_kernels_use():
    stated = set(re.findall(r"NNET_\w+", (LIBRARY / "platforms/macros.h").read_text()))
    for path in [*LIBRARY.glob("kernels/*/*.h"), *LIBRARY.glob("blocks/*.h")]:
        assert set(re.findall(r"NNET_\w+(?<!_H)\b", path.read_text())) <= stated, path


@pytest.mark.parametrize(("backend", "free_running"), [("vitis", False), ("vivado", False), ("vivado", True)])
def test_the_pragmas_that_synthesis_sees(tmp_path, backend, free_running):
    cases = every_kernel()
    cases.convert(tmp_path, backend=backend, free_running=free_running)
    for header in ("ap_fixed.h", "ap_int.h", "ap_utils.h", "hls_stream.h"):
        (tmp_path / header).touch()
    words = ["g++", "-E", "-P", "-D__SYNTHESIS__", "-I.", "firmware/myproject.cpp"]
    source = subprocess.check_output(words, cwd=tmp_path, text=True)
    # After an `if` or an `else` with no braces, a pragma would become the body.
    before_pragmas = re.findall(r"^(.*\S)(?=\s*\n\s*#pragma HLS (\w+))", source, re.MULTILINE)
    assert len(before_pragmas) > 100
    for line, pragma in before_pragmas:
        is_loop = pragma == "unroll" and line.endswith("++)")
        assert is_loop or line.endswith(("{", "}", ";")) or line.lstrip().startswith("#pragma"), line
    assert not re.search(r"while \(.*\{\s*#pragma HLS pipeline II=1 enable_flush", source)
    # A port is only ever read by a process that waits for it.
    ports = set(re.findall(r"interface axis port=(\w+)", source))
    polling = r"\w+" if free_running else "swap|reorder|shuffle|matmul"
    polled = re.findall(rf"nnet::(?:{polling})<\w+_config>\(\w+, (.*)\);", source)
    assert polled
    assert not {name for name in ports if "_in" in name} & {name for names in polled for name in names.split(", ")}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("nnet::sizes<1, 12> perm_strides", "nnet::sizes<1, 8> perm_strides", "must be the strides of from_shape"),
        (
            "nnet::sizes<3, 4, 2>, nnet::sizes<1, 0, 12>> narrow_word",
            "nnet::sizes<3, 4, 2>, nnet::sizes<1, 0, 3>> narrow_word",
            "must follow perm_strides",
        ),
        ("capacity = 24", "capacity = 2", "or both sides would wait"),
    ],
)
def test_a_config_that_contradicts_itself_does_not_compile(tmp_path, old, new, message):
    project = hlsgen.convert(single(lambda x: x.T, (8, 12)), tmp_path, lanes=4)
    edit(tmp_path / "firmware/parameters.h", old, new)
    with pytest.raises(hlsgen.ToolError, match=message):
        project.verify()

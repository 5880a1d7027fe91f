"""Estimates of area, the check against the part, and the ways to make a design smaller."""

import re
import warnings

import numpy as np
import pytest
from support import EXPORTS, ROOT, Cases, cli, layers_of, planned, single
from support.networks import chain, plain, quantized_mlp

import hlsgen
from hlsgen.design.model.fabric import SEVEN_SERIES, ULTRASCALE_PLUS
from hlsgen.design.model.parts import Logic, Memory, Multipliers, multipliers_in, products_in
from hlsgen.design.resources.devices import find_device
from hlsgen.design.resources.estimate import estimate

RESNET, CNN = EXPORTS / "networks/resnet8.dynamo.onnx", EXPORTS / "networks/q_cnn8.qonnx.onnx"
ZYNQ = "xc7z020clg400-1"
RESOURCES = ("lut", "ff", "bram18", "uram", "dsp")


def clocks(design):
    return max(layer.trips for layer in design.layers)


def multipliers(design):
    return sum(products_in(layer.parts()) for layer in design.layers)


def warning_of(model, **options):
    with pytest.warns(hlsgen.DesignWarning, match="does not fit") as caught:
        planned(model, **options)
    return str(caught[-1].message)


@pytest.mark.parametrize(
    ("part", "luts", "dsps"),
    [
        ("xc7z020clg400-1", 53_200, 220),
        ("XC7Z020-1CLG484C", 53_200, 220),
        ("xc7z007sclg225-1", 14_400, 66),
        ("xc7z030sbg485-1", 78_600, 400),
        ("xczu3eg-sbva484-1-e", 70_560, 360),
        ("xczu19eg-ffvc1760-2-i", 522_720, 1968),
        ("xck26-sfvc784-2LV-c", 117_120, 1248),
        ("xcu250-figd2104-2L-e", 1_728_000, 12_288),
        ("xcu55c-fsvh2892-2L-e", 1_303_680, 9024),
        ("xcvu9p-flga2104-2L-e", 1_182_240, 6840),
        ("AGFB014R24A2E2V", 974_400, 9020),
        ("Agilex7", 974_400, 9020),
    ],
)
def test_parts_are_known_as_the_tools_spell_them(part, luts, dsps):
    capacity = find_device(part).capacity
    assert (capacity.lut, capacity.dsp) == (luts, dsps)


@pytest.mark.parametrize("part", ["xc7z021clg400-1", "xc7z0200", "xczu3teg-sfvc784-1-e", "xcu2500", "Arria10", "zynq"])
def test_a_similar_name_is_not_taken_for_a_known_part(part):
    assert find_device(part) is None


def test_blocks_follow_their_shapes():
    assert Memory("ram", 4096, 16).resources(SEVEN_SERIES).bram18 == 4
    assert Memory("ram", 512, 37, banks=3).resources(SEVEN_SERIES).bram18 == 6
    assert Memory("ram", 16, 64).resources(SEVEN_SERIES).bram18 == 0
    wide = Multipliers(5, (26, 18))
    assert (wide.resources(ULTRASCALE_PLUS).dsp, wide.resources(SEVEN_SERIES).dsp) == (5, 10)


@pytest.mark.parametrize("part", ["Agilex7", "10AX115S2F45I1SG"])
@pytest.mark.parametrize(("lanes", "padded"), [(4, 4), (5, 8)])
def test_intel_parts_are_priced_in_m20ks_with_padded_lanes(part, lanes, padded):
    design = planned(single(lambda x: x[::-1], (1024, lanes), "int20"), backend="oneapi", part=part)
    assert estimate(design, part).total.bram18 == padded  # each of 1,024 words of 20 bits


def test_the_report_adds_up_and_shows_the_part(tmp_path):
    weights = np.random.default_rng(0).integers(-100, 100, (64, 64))
    model = single(lambda x: (x @ weights)[::-1] + x, (128, 64), "int8")
    report = hlsgen.convert(model, tmp_path, part=ZYNQ, clock_period=8, reuse_factor=512).report()
    figures = report.to_dict()
    rows = [each["resources"] for each in figures["layers"] + figures["fifos"] + figures["ports"] if each["resources"]]
    assert figures["resources"] == {key: sum(row[key] for row in rows) for key in RESOURCES}
    assert figures["resources"]["dsp"] == 64 * 64 // 512 // 2
    skip = max(figures["fifos"], key=lambda fifo: fifo["bits"])
    assert skip["resources"]["bram18"] * 18_432 >= skip["bits"] >= 127 * 64 * 8
    assert figures["capacity"] == {"lut": 53_200, "ff": 106_400, "bram18": 280, "uram": 0, "dsp": 220}
    assert figures["fits"] is True
    assert figures["frames_per_second"] == pytest.approx(125e6 / figures["cycles_per_frame"])
    assert re.search(rf"{ZYNQ} +53,200 +106,400 +280 +0 +220", str(report))
    assert "frames a second at 125 MHz" in str(report)
    assert "<b>DSP</b> 4 of 220" in report.to_html()
    widths = re.findall(r"width: ([\d.]+)%", report.to_html().partition("<b>DSP</b>")[2].partition("</div>")[0])
    assert sum(map(float, widths)) == pytest.approx(100 * 4 / 220, abs=0.02)


def test_no_port_has_a_name_that_vitis_would_change():
    names = ["input", "out", "Start", "real", "label", "next", "image"]
    inputs = [hlsgen.Input(name, (4,), "int8") for name in names]
    design = planned(hlsgen.Model(inputs, {"buffer": hlsgen.concatenate(inputs)}))
    pins = [port.channel.identifier for port in design.inputs + design.outputs]
    assert pins == ["input_1", "out_1", "start_1", "real_1", "label_1", "next_1", "image", "buffer_1"]


def test_an_unknown_part_is_said_to_be_unchecked(tmp_path):
    said = cli("convert", ROOT / "examples/copy.yaml", "--part", "xc7z021clg400-1", "-o", tmp_path).stdout
    assert "The fit was not checked, as hlsgen does not know the part 'xc7z021clg400-1'" in said
    assert "xc7z020" in said
    report = hlsgen.load(tmp_path).report()
    assert (report.to_dict()["capacity"], report.to_dict()["fits"]) == (None, None)
    assert "The fit was not checked" in str(report)


@pytest.mark.parametrize("backend", ["vitis", "oneapi"])
def test_the_examples_fit_the_default_part(backend):
    with warnings.catch_warnings(action="error"):
        for model in (*(ROOT / "examples").glob("*.yaml"), quantized_mlp()):
            planned(model, backend=backend)


@pytest.mark.parametrize("model", [RESNET, CNN], ids=["resnet8", "q_cnn8"])
def test_following_the_warning_makes_a_network_fit(model):
    message = warning_of(model, part=ZYNQ)
    assert re.search(r"does not fit the xc7z020, .* DSPs of 220 \([\d,]+ for layer '.+?'\)", message)
    budget, promised = re.search(r"set `max_multipliers` to (\d+), for ([\d,]+) clocks", message).groups()
    design = planned(model, part=ZYNQ, max_multipliers=int(budget))
    assert clocks(design) <= int(promised.replace(",", ""))
    assert 110 < estimate(design, ZYNQ).total.dsp <= 220


def test_a_network_without_multipliers_is_told_a_target():
    weights = np.random.default_rng(0).integers(-1, 2, (64, 64))
    model = single(lambda x: x @ weights, (4, 64), "int24")
    target = re.search(r"LUTs of 17,600.*set `target_cycles` to (\d+)", warning_of(model, part="xc7z010"))[1]
    assert estimate(planned(model, part="xc7z010", target_cycles=int(target)), "xc7z010").total.lut < 17_600


def test_too_much_ram_names_the_layer_and_a_part_that_has_it():
    model = single(lambda x: x.T.named("turn"), (1024, 1024))
    message = warning_of(model, part=ZYNQ, lanes=4)
    assert re.search(
        r"block RAMs of 280 \([\d,]+ for layer '(turn|y)'\); set `memory_bits`.* narrow the data's", message
    )
    larger = re.search(r"such as the (\w+)", message)[1]
    planned(model, part=larger, lanes=4)


def test_weights_that_no_folding_fits_are_named_as_the_cause():
    weights = np.random.default_rng(0).integers(-500, 500, (512, 512))
    message = warning_of(single(lambda x: x @ weights, (512,), "int8"), part="xc7z010")
    assert re.search(
        r"DSPs of 80 .* when folded far still \d+ block RAMs of 120 .* narrower `weight_precision`", message
    )


def test_ultraram_takes_what_block_ram_cannot():
    design = planned(single(lambda x: x[::-1], (1024, 1024)), part="xck26", lanes=4)
    small, large = (estimate(design, part).total for part in ("xck26", "xcvu13p"))
    assert (small.bram18, small.uram) == (0, 1024 * 1024 // 4 // 4096)
    assert large.uram == 0
    assert large.bram18 * 18_432 >= 16 << 20


def test_max_multipliers_keeps_the_interval_with_fewer():
    default, within = planned(RESNET), planned(RESNET, max_multipliers=4121)
    assert clocks(within) == clocks(default)
    assert multipliers(within) <= 4121 < multipliers(default) / 2
    assert [port.channel.lanes for port in within.inputs + within.outputs] == [
        port.channel.lanes for port in default.inputs + default.outputs
    ]


@pytest.mark.parametrize("budget", [3, 11, 37, 150])
def test_max_multipliers_picks_the_fastest_folding(budget):
    rng = np.random.default_rng(0)
    shapes = (12, 30), (30, 7), (7, 5)
    a, b, c = (rng.integers(37, 44, shape) for shape in shapes)
    design = planned(single(lambda x: x @ a @ b @ c, (50, 12), "int4"), max_multipliers=budget)

    def fewest(rows, columns, cycles):
        tiles = [i * o for i in range(1, rows + 1) for o in range(1, columns + 1) if rows % i == columns % o == 0]
        return min(tile for tile in tiles if rows * columns // tile <= cycles)

    fastest = next(cycles for cycles in range(1, 361) if sum(fewest(*shape, cycles) for shape in shapes) <= budget)
    assert multipliers(design) <= budget
    assert clocks(design) == 50 * fastest


def test_too_few_multipliers_are_refused():
    with pytest.raises(hlsgen.Error, match=r"max_multipliers 2 is too few.*takes \d+; raise it"):
        planned(RESNET, max_multipliers=2)


def test_a_folded_network_gives_the_same_results_at_its_rate(tmp_path):
    project = hlsgen.convert(CNN, tmp_path, part=ZYNQ, max_multipliers=200, free_running=True)
    assert project.verify(samples=3).source["share_close"] > 0.99
    report = project.report().to_dict()
    assert report["multipliers"] <= 200
    assert report["cycles_per_frame"] <= 1.02 * report["interval_cycles"]


def test_an_8_bit_activation_takes_8_comparators_a_lane_or_one_multiplier():
    epilogues = [layer.epilogue for layer in planned(CNN).layers if layer.epilogue]
    searches = [each for each in epilogues if sum(table.entries.size for table in each.tables.values()) > 255]
    assert searches
    for each in epilogues:
        comparators = sum(x.count for x in each.arithmetic if isinstance(x, Logic) and x.kind == "comparator")
        assert comparators <= 8 * each.lanes
        assert multipliers_in(each.arithmetic) <= each.lanes
    assert all(sum(statement.value.count(">=") for statement in each.statements) == 8 for each in searches)


@pytest.mark.parametrize(("options", "expected"), [({"reuse_factor": 6}, 36 // 6), ({"io_type": "io_parallel"}, 0)])
def test_zeros_ones_and_powers_of_two_take_no_multiplier(tmp_path, options, expected):
    """Only the last case needs any, and not where its weights are built in."""
    rng, cases = np.random.default_rng(0), Cases()
    for values in ([-1, 0, 1], [-64, -2, 0, 1, 8]):
        weights = rng.choice(values, (6, 4))
        cases.add(lambda x, weights=weights: x @ weights, (3, 6), type="int8")
        cases.add(lambda x, weights=weights: x * weights, (6, 4), type="int8")
    odd = np.array([[0, 1, -4, 3, 0, 2], [0, 0, 0, -7, 1, 0]]).T.repeat(3, 1)
    mixed = cases.add(lambda x: x @ odd, (3, 6), type="int8")
    report = cases.run(tmp_path, **options)
    needed = sum(layer["multipliers"] for layer in layers_of(report, mixed))
    assert report["multipliers"] == needed == expected


@pytest.mark.parametrize(("reuse_factor", "product"), [(1, "nnet::by_adders"), (8, "<nnet::by_xnor>")])
def test_bipolar_layers_count_agreeing_signs(tmp_path, reuse_factor, product):
    rng = np.random.default_rng(0)
    layers = [
        plain("BipolarQuant", "x one", "signs"),
        plain("BipolarQuant", "w0 one", "q0"),
        plain("MatMul", "signs q0", "sums"),
        plain("Add", "sums half", "biased"),
        plain("BipolarQuant", "biased one", "hidden"),
        plain("BipolarQuant", "w1 one", "q1"),
        plain("MatMul", "hidden q1", "y"),
    ]
    model = chain(layers, (1, 24), one=1.0, half=0.5, w0=rng.normal(size=(24, 16)), w1=rng.normal(size=(16, 4)))
    project = hlsgen.convert(model, tmp_path, reuse_factor=reuse_factor)
    assert (tmp_path / "firmware/parameters.h").read_text().count(f"{product} product;") == 2
    assert project.verify(samples=32).source["share_close"] == 1
    report = project.report().to_dict()
    assert report["multipliers"] == report["resources"]["dsp"] == 0


def test_a_skip_fifo_holds_a_few_rows_and_not_a_frame(tmp_path):
    """One level of a U-Net. The skip must hold what the lower branch needs before it gives its first pixel."""
    rng, width = np.random.default_rng(0), 32

    def u_net(x):
        small = x.reshape(1, 2, width // 2, 2, width // 2, 2).max((3, 5))
        lower = small.conv(rng.integers(-3, 4, (2, 2, 3, 3)), pads=1).repeat(2, 2).repeat(2, 3)
        return hlsgen.concatenate([x, lower], 1)

    model = single(u_net, (1, 2, width, width), "int4")
    project = hlsgen.convert(model, tmp_path, channels_last=True, free_running=True)
    report = project.report().to_dict()
    held, depth = (
        sum(fifo[key] for fifo in report["fifos"] if fifo["depth"] > width) for key in ("most_held", "depth")
    )
    margin = len(report["layers"]) * report["pipeline_depth"]
    assert 3 * width <= held <= depth <= 4 * width + margin < width * width / 3
    assert report["cycles_per_frame"] <= 1.02 * report["interval_cycles"]

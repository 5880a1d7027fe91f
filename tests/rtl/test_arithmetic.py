"""Products in the Verilog: graphs of adders, packed and shared multipliers, and the depth of their pipelines."""

import re

import numpy as np
import pytest
from support import single
from support.products import check, extremes, products_model

import hlsgen

pytestmark = pytest.mark.usefixtures("open_tools")
RTL = {"simulator": "rtl"}


def perceptron(x):
    rng = np.random.default_rng(0)
    hidden = (x @ rng.integers(-15, 16, (7, 6)) + rng.integers(-99, 99, 6)).clip(0, 1023)
    return hidden @ rng.integers(-15, 16, (6, 3))


@pytest.mark.parametrize("multiplier", ["dsp", "lut"])
def test_folded_products_are_exact_at_the_extremes(tmp_path, multiplier):
    cases = [("int4", extremes("int4", (4,), 4)), ("uint8", extremes("int8", (4,), 4)), ("int5", ("uint4", (3, 4)))]
    model, samples, expected = products_model(cases)
    project = hlsgen.convert(model, tmp_path, layers={"matmul": {"simd": 2, "pe": 4, "multiplier": multiplier}})
    check(project, samples, expected, **RTL)
    assert (" * " in project.verilog().read_text()) == (multiplier == "dsp")


def test_the_latency_follows_the_clock_and_is_near_its_estimate(tmp_path):
    latencies, registers = [], []
    for period in (3, 5, 12):
        project = hlsgen.convert(single(perceptron, (7,), "int8"), tmp_path, io_type="io_parallel", clock_period=period)
        report, clocks = project.report().to_dict(), project.verify(extremes("int8", (7,)), **RTL).clocks
        assert abs(report["latency_cycles"] - clocks["latency_cycles"]) <= 0.25 * clocks["latency_cycles"]
        assert report["latency_ns"] == period * report["latency_cycles"]
        latencies.append(clocks["latency_cycles"])
        registers.append(report["resources"]["ff"])
    assert latencies[0] > 8 >= latencies[1] > latencies[2]
    assert registers[0] > registers[1] > registers[2]


@pytest.mark.parametrize("reuse_factor", [2, 5, 24])
def test_io_parallel_shares_its_multipliers(tmp_path, reuse_factor):
    x, other = hlsgen.Input("x", (10,), "int8"), hlsgen.Input("other", (4, 3), "uint6")
    weights = np.random.default_rng(0).integers(1, 99, (10, 4)) * 2 - 99
    model = hlsgen.Model([x, other], {"y": (x @ weights) @ other, "around": x.flip(0)})
    project = hlsgen.convert(model, tmp_path, io_type="io_parallel", reuse_factor=reuse_factor)
    clocks, report = project.verify(samples=4, **RTL).clocks, project.report().to_dict()
    assert clocks["cycles_per_frame"] == report["cycles_per_frame"] == reuse_factor
    assert abs(report["latency_cycles"] - clocks["latency_cycles"]) <= 0.25 * clocks["latency_cycles"]
    multipliers = len(re.findall(r"factor\d+ \* ", project.verilog().read_text()))
    assert multipliers == report["multipliers"] == -(-40 // reuse_factor) + -(-12 // reuse_factor)


def test_a_bias_a_relu_and_a_rounding_take_one_stage(tmp_path):
    x, bias = hlsgen.Input("x", (5,), "fixed<8,4>"), np.array([-37, -1, 0, 5, 90]) / 16
    types = ["ufixed<4,2,RND,WRAP>", "ufixed<7,5,RND,WRAP>", "fixed<3,2,TRN,WRAP>"]
    outputs = [(x + bias).relu().astype(type) for type in types] + [(bias - x).relu(), (x + bias).clip(-1, None) + 1]
    model = hlsgen.Model([x], {f"y{at}": y for at, y in enumerate(outputs)})
    every_value = np.arange(-128, 128).repeat(5).reshape(-1, 5) / 16
    project = hlsgen.convert(model, tmp_path, io_type="io_parallel", clock_period=5)
    assert project.verify(every_value, **RTL).clocks["latency_cycles"] == 2

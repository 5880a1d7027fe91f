"""The planner's parts, each against a plain enumeration. None of this needs a compiler."""

import itertools
import math
from dataclasses import dataclass, fields, replace

import numpy as np
import pytest
from support import cli, planned, single

import hlsgen
from hlsgen.design.fifos.timing import most_held
from hlsgen.design.kernels.move.banks import assign_banks
from hlsgen.design.kernels.move.digits import Cut, Digits
from hlsgen.design.kernels.move.movement import Transposition
from hlsgen.design.kernels.move.repack import Repack
from hlsgen.design.model.fabric import AGILEX, SEVEN_SERIES, ULTRASCALE_PLUS
from hlsgen.design.model.layout import Layout
from hlsgen.design.planner.check import check_design
from hlsgen.graph.node import Graph, Op, apply, named, source
from hlsgen.names import short_names
from hlsgen.options import Options
from hlsgen.passes.strides import find_digits
from hlsgen.pipeline import design_of
from hlsgen.types import parse_type
from hlsgen.walk import Loop, Walk

INT16 = parse_type("int16")


def test_a_layout_counts_the_elements_of_each_beat():
    assert Layout.rows(14, 7, 3).counts().tolist() == [3, 3, 1, 3, 3, 1]
    assert Layout.dense(14, 3).counts().tolist() == [3, 3, 3, 3, 2]
    columns_2_to_4 = Layout.rows(14, 7, 3).sliced(2, 7, 1, np.arange(2, 5))
    assert columns_2_to_4.counts().tolist() == [1, 2, 0, 1, 2, 0]
    assert (columns_2_to_4.head, columns_2_to_4.tail, columns_2_to_4.empty_beats) == (2, 2, 2)


def test_a_walk_leads_through_nested_loops():
    walk = Walk.over(Loop(5, 1), Loop(1, 99), Loop(2, -7), Loop(3, 10), start=7)
    values = [7 + k - 7 * j + 10 * i for k, j, i in itertools.product(range(5), range(2), range(3))]
    assert walk.sizes == (5, 2, 3) and walk.values().tolist() == values
    gains = np.array(values) - np.arange(30)
    assert walk.gaps() == (gains.max(), -gains.min())


@pytest.mark.parametrize("lanes", [(4, 4), (3, 8), (7, 2)])
def test_no_beat_meets_a_bank_twice(lanes):
    table = np.random.default_rng(0).permutation(211)
    banks = assign_banks(table, *lanes)
    assert banks.max() < max(lanes)
    for beats in (table // lanes[0], np.arange(211) // lanes[1]):
        assert len(set(zip(beats, banks, strict=True))) == 211


@pytest.mark.parametrize("perm", [(1, 0, 2), (2, 1, 0), (2, 0, 1), (1, 2, 0)])
def test_digits_know_how_far_elements_move(perm):
    shape = (6, 10, 4)
    digits = Digits.of(Transposition(1, hlsgen.permute_config_gen("", shape, perm)), Cut(2, 2), Cut(perm[-1], 2))
    gains = np.arange(240).reshape(shape).transpose(perm).ravel() // 2 - np.arange(240) // 2
    assert digits.gaps() == (gains.max(), -gains.min())


def test_strides_are_found_in_a_bit_reversal_and_not_in_a_shuffle():
    reversal = np.array([int(f"{i:04b}"[::-1], 2) for i in range(16)])
    assert [(digit.size, digit.stride) for digit in find_digits(reversal)] == [(2, 1), (2, 2), (2, 4), (2, 8)]
    assert not find_digits(np.random.default_rng(0).permutation(16))


def test_a_gearbox_reads_only_what_its_next_beat_needs():
    schedule = Repack.between(Layout.dense(14, 4), Layout.rows(14, 7, 3), INT16, 0).schedule()
    assert schedule.writes.tolist() == [0, 1, 2, 3, 4, 5]
    assert schedule.reads[0].tolist() == [0, 1, 3, 4]


def test_a_fifo_is_as_deep_as_its_fullest_moment():
    writes, reads = np.array([0, 1, 2, 3, 9]), np.array([4, 5, 6, 7, 10])
    assert most_held(writes, reads, None) == 4
    assert most_held(np.arange(4), np.arange(4) + 6, 4) == 7  # the next frame's beats come in meanwhile


@pytest.mark.parametrize(("shape", "type"), [((4, 300), "fixed<12,4>"), ((3, 600), "int2"), ((600, 7), "int48")])
def test_no_stream_passes_the_targets_word(shape, type):
    design = planned(single(lambda x: (x.T * 3).T.flip(0), shape, type))
    assert max(channel.beat_bits for channel in design.inner_channels) <= 4096
    for channel in (port.channel for port in design.inputs + design.outputs):
        padded_lane = 8 * 2 ** math.ceil(math.log2(math.ceil(channel.type.width / 8)))
        assert channel.lanes * padded_lane <= 4096


@pytest.mark.parametrize("io_type", ["io_stream", "io_parallel"])
def test_a_primitive_with_no_kernel_is_an_error(io_type):
    @dataclass(frozen=True)
    class Sort(Op):
        def infer(self, x):
            return x.with_shape(x.shape)

    x = source((5,), INT16)
    with named("ranks"):
        graph = Graph({"x": x}, {"y": apply(Sort(), x)})
    with pytest.raises(hlsgen.Error, match="layer 'ranks': the primitive Sort has no kernel"):
        design_of(graph, Options(io_type=io_type))


def test_the_check_between_the_stages_finds_what_disagrees():
    design = planned(single(lambda x: x.T.sum(1), (8, 12), "int8"), lanes=4, ports={"y": {"lanes": 3}})
    first, *rest = design.layers
    (stream,), kernel = first.outputs, first.kernel

    class Hasty(type(kernel)):
        def schedule(self):
            return replace(kernel.schedule(), writes=kernel.schedule().writes * 0)

    hasty = Hasty(**{field.name: getattr(kernel, field.name) for field in fields(kernel)})
    wider = replace(kernel, inputs=(kernel.inputs[0]._replace(lanes=5),))
    for changes, message in [
        ({"layers": tuple(rest)}, r"x has 1 writer\(s\) and 0 reader"),
        ({"depths": {}}, f"{stream.identifier} has no depth"),
        ({"layers": (replace(first, kernel=wider), *rest)}, r"x carries 24 beat\(s\) of 4 lane.* moves 24 of 5"),
        ({"layers": (replace(first, kernel=hasty), *rest)}, "at once, or out of order"),
    ]:
        with pytest.raises(hlsgen.Error, match=message):
            check_design(replace(design, **changes))


@pytest.mark.parametrize(("part", "fabric"), [("xc7z020", SEVEN_SERIES), ("agf014", AGILEX), ("xc9", ULTRASCALE_PLUS)])
def test_plans_are_priced_for_the_part(part, fabric):
    assert planned(single(lambda x: x.T, (8, 12)), part=part).target.fabric is fabric


def test_layers_keep_the_shortest_end_of_their_paths():
    names = {
        "/body/layer1/layer1.0/conv1/Conv": "layer1_0_conv1",
        "/body/layer1/layer1.1/conv1/Conv": "layer1_1_conv1",
        "/body/layer1/layer1.1/Add": "layer1_1_Add",
        "/head/fc/input_quant/export_handler/Quant": "input_quant",
        "/5/Gemm": "Gemm_5",
        "node_linear_2": "linear_2",
        "my_own_name_of_more_than_thirty_letters": "my_own_name_of_more_than_thirty_letters",
        "/": "",
    }
    assert short_names(names) == names


def test_every_kernel_has_a_name_of_its_own():
    design = planned(single(lambda x: x.roll(5, 0).T.pad(1).max(0), (61, 67)), lanes=8, packing="dense")
    names = [layer.identifier for layer in design.layers]
    assert len(set(names)) == len(names) > 3


def test_stages_are_printed_and_nothing_is_written(tmp_path, monkeypatch):
    model = tmp_path / "m.yaml"
    model.write_text(
        "inputs: {x: {shape: [5, 7], type: int8}}\nlayers: [{name: t, op: transpose, inputs: [x]}]\noutputs: [t]\n"
    )
    monkeypatch.chdir(tmp_path)
    text = cli("stages", model, "--io-type", "io_parallel").stdout
    assert "== graph\n%0 = Source : (5,7) int8" in text and "== design\nt = wire(" in text
    assert list(tmp_path.iterdir()) == [model]

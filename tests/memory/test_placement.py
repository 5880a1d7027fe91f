"""What goes into external memory, and the options that say so."""

import pytest
from support import planned, single
from support.memory import MEMORY, OUTSIDE

import hlsgen
from hlsgen.design.resources.estimate import estimate

SMALL = {"part": "xc7z020clg400-1", "lanes": 4}


def turn(side):
    return single(lambda x: x.T, (side, side), "int32")


def stores(design):
    return {layer.names[0]: layer.kernel.addressing for layer in design.layers if layer.kernel.name == "store"}


def test_nothing_moves_out_of_a_design_that_fits():
    assert planned(turn(256), memory_bits=64, **SMALL).memory is None


def test_only_what_is_too_large_moves_out():
    a, b = hlsgen.Input("a", (512, 512), "int32"), hlsgen.Input("b", (64, 64), "int32")
    assert set(stores(planned(hlsgen.Model([a, b], {"large": a.T, "small": b.T}), memory_bits=64, **SMALL))) == {
        "large"
    }


def test_bursts_shorten_until_the_design_fits():
    design = planned(single(lambda x: x.T, (2048, 2048), "int32"), memory_bits=128, part="xc7z010clg400-1", lanes=4)
    assert estimate(design, "xc7z010").total.bram18 <= 120
    (fetch,) = (layer.kernel for layer in design.layers if layer.kernel.name == "fetch")
    assert 256 <= fetch.addressing.longest_bytes < 4096


@pytest.mark.parametrize(("port", "shape"), [("x", (200_003, 3)), ("y", (3, 200_003))])
def test_a_turn_that_no_burst_of_its_port_makes_fit_goes_through_scratch(port, shape):
    design = planned(single(lambda x: x.T, shape, "int32"), memory_bits=128, ports={port: MEMORY}, **SMALL)
    assert estimate(design, "xc7z020").total.bram18 < 100
    assert all(layer.kernel.addressing.longest_bytes > 2048 for layer in design.layers if layer.kernel.name == "fetch")


def test_a_long_skip_moves_out():
    design = planned(single(lambda x: x - x.max(0), (2048, 256)), memory_bits=64, **SMALL)
    assert len(stores(design)) == 1
    assert estimate(design, "xc7z020").total.bram18 < 40


def test_the_warning_proposes_memory_and_chip_keeps_a_block_there():
    with pytest.warns(hlsgen.DesignWarning, match="does not fit .* set `memory_bits`"):
        planned(turn(512), **SMALL)
    with pytest.warns(hlsgen.DesignWarning, match="does not fit"):
        assert planned(turn(512), memory_bits=64, layers={"y": {"storage": "chip"}}, **SMALL).memory is None


def test_storage_of_a_transpose_that_cancels_is_a_warning():
    with pytest.warns(hlsgen.DesignWarning, match="`storage` has no effect"):
        planned(single(lambda x: x.T.relu().T, (8, 8)), memory_bits=64, layers={"transpose": OUTSIDE})


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"memory_bits": 96}, "a power of two from 32 to 1,024"),
        ({"memory_bits": 2048}, "1,?024"),
        ({"memory_bits": 64, "burst_bytes": 8192}, "4,?096"),
        ({"memory_bits": 128, "burst_bytes": 8}, "at least one word"),
        ({"memory_bits": 64, "io_type": "io_parallel"}, "use io_stream"),
        ({"layers": {"transpose": OUTSIDE}}, "set `memory_bits`"),
        (MEMORY, "`memory_bits`"),
        ({"memory_bits": 64, "layers": {"relu": OUTSIDE}}, "`storage` has no effect there"),
        ({"memory_bits": 32, "ports": {"x": MEMORY | {"precision": "int40"}}}, "raise `memory_bits`"),
    ],
)
def test_refusals(options, message):
    with pytest.raises(hlsgen.Error, match=message):
        planned(single(lambda x: x.T.relu(), (8, 8)), **options)

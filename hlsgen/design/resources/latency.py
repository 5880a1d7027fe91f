"""An estimate of io_parallel's latency: its longest path, cut into clocks as the Verilog's is."""

from collections.abc import Iterator
from math import inf

from ..model import delays
from ..model.delays import Arrival
from ..model.design import Channel, Design
from ..model.parts import Adders, Logic, Memory, Multipliers, Part, with_offsets_merged
from ..numbers import ceil_div, index_bits


def latency_of(design: Design) -> int:
    """The clocks from that of the inputs to that of the outputs, both counted."""
    period, arrivals = delays.period_of(design.options.clock_period), dict[Channel, Arrival]()
    for layer in design.layers:
        arrival = max((arrivals.get(x, Arrival()) for x in layer.inputs), default=Arrival())
        path = with_offsets_merged([*layer.kernel.path(), *(layer.epilogue.path if layer.epilogue else ())])
        for delay, is_adder in (step for part in path for step in _steps(part, design.interval)):
            arrival = delays.after([arrival], delay, is_adder, period)
        arrivals |= dict.fromkeys(layer.outputs, arrival)
    return 2 + max(arrival.stage for arrival in arrivals.values())


def _steps(part: Part, interval: int) -> Iterator[tuple[float, bool]]:
    """Each one's delay, and whether it is an adder. One that fills its clock has no end."""
    match part:
        case Adders(levels=levels, widest=widest):
            for level in range(levels):
                yield delays.of_operation("add", max(widest - levels + level, 2)), True
        case Multipliers(bits=bits) if part.adder_levels is not None:
            yield from [(delays.of_operation("add", max(bits)), True)] * part.adder_levels
        case Multipliers(count=count) if interval > 1 and count > 1:
            yield from [(inf, False)] * (min(interval, count) + delays.CLOCKS_AROUND_A_BANK - 1)
        case Multipliers(bits=bits):
            yield delays.of_operation("smul", sum(bits)), False
        case Memory(depth=depth, word_bits=bits) if depth > 1:
            yield (inf if depth > delays.MOST_ENTRIES_IN_LOGIC else delays.of_operation("array_index", bits)), False
        case Logic("adder" | "offset", bits):
            yield delays.of_operation("add", bits), True
        case Logic("gate"):
            yield delays.GATE, False
        case Logic("comparator", bits):
            yield delays.of_operation("sub" if bits > delays.INPUTS_OF_A_LUT else "slt", bits), False
        case Logic("multiplexer", bits, inputs=inputs):
            yield from [(delays.of_operation("sel", bits), False)] * ceil_div(index_bits(inputs), 2)

"""What one iteration does to its streams and RAMs, gathered from the platform's calls."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations

from ..unsupported import Unsupported
from .ranges import Value, facts_of, full_range
from .values import Values

SIGNALS = ("TDATA", "TKEEP", "TLAST", "TUSER")
Lane = tuple[int, int]
"""An index into SIGNALS, and a lane of that signal."""
Choices = list[tuple[Value, Value]]
"""Conditions, each with the value that goes with it."""


@dataclass
class StreamUse:
    name: str
    widths: dict[Lane, int] = field(default_factory=dict)
    reads: list[Value] = field(default_factory=list)
    """The condition of each blocking read. `polls` and `writes` are alike."""
    polls: list[Value] = field(default_factory=list)
    writes: list[Value] = field(default_factory=list)
    written: dict[Lane, Choices] = field(default_factory=dict)

    @property
    def is_input(self) -> bool:
        return not self.writes

    @property
    def signals(self) -> dict[str, int]:
        """The width of each. They lie side by side in a beat, with the first in the low bits."""
        widths = dict[str, int]()
        for (signal, _), width in sorted(self.widths.items()):
            widths[SIGNALS[signal]] = widths.get(SIGNALS[signal], 0) + width
        return widths


@dataclass
class Bank:
    loads: Choices = field(default_factory=list)
    """Addresses, as are `stores`."""
    stores: Choices = field(default_factory=list)
    stored: Choices = field(default_factory=list)


@dataclass
class RamUse:
    name: str
    width: int
    depth: int
    ultra_packing: int
    distance: int = 4
    """Iterations between two accesses to one word."""
    banks: dict[int, Bank] = field(default_factory=dict)


class Effects:
    """Streams and RAMs are known by the pointers to them. What they deliver are leaves of the graph."""

    def __init__(self, values: Values, streams: dict[str, str]) -> None:
        self._values = values
        self.streams = {pointer: StreamUse(name) for pointer, name in streams.items()}
        self.rams: dict[str, RamUse] = {}

    def declare(self, function: str, pointer: str, name: str, numbers: Sequence[int]) -> None:
        if function == "hw_stream":
            self.streams[pointer] = StreamUse(name)
        else:
            self.rams[pointer] = RamUse(name, width=numbers[0], depth=numbers[1], ultra_packing=numbers[2])

    def call(self, function: str, pointer: str, operands: Sequence[Value], runs: Value) -> Value:
        if pointer in self.rams:
            return self._call_ram(function, pointer, operands, runs)
        if pointer not in self.streams:
            raise Unsupported("it picks a stream or a RAM at run time; name each in a branch of its own")
        stream, values = self.streams[pointer], self._values
        if function in ("hw_get", "hw_set"):
            signal, lane, width = (x.range[0] for x in operands[:3])
            stream.widths[signal, lane] = width
            if function == "hw_get":
                return values.leaf("lane", (pointer, (signal, lane)), full_range(width, False))
            stream.written.setdefault((signal, lane), []).append((runs, values.where(runs, operands[3])))
        else:
            {"hw_read": stream.reads, "hw_poll": stream.polls, "hw_write": stream.writes}[function].append(runs)
        return values.leaf("valid", (pointer, None), (0, 1))

    def _call_ram(self, function: str, pointer: str, operands: Sequence[Value], runs: Value) -> Value:
        ram, values, number = self.rams[pointer], self._values, operands[0].constant
        if number is None:
            raise Unsupported(f"it picks a bank of {ram.name} at run time; pick it with NNET_SELECT")
        if function == "hw_distance":
            ram.distance = number
        if function == "hw_distance" or runs is values.false:
            return values.undefined
        bank = ram.banks.setdefault(number, Bank())
        address = values.wrap(operands[1], (ram.depth - 1).bit_length(), False)
        if function == "hw_load":
            bank.loads.append((runs, address))
        else:
            bank.stores.append((runs, address))
            bank.stored.append((runs, values.where(runs, operands[2])))
        return values.leaf("word", (pointer, number), full_range(ram.width, False))

    def clashes(self) -> dict[str, Value]:
        """The conditions under which an iteration would use one port twice. One that is certain is refused."""
        values = self._values
        pairs: list[tuple[str, Value, Value]] = []
        for stream in self.streams.values():
            pairs += [(f"reads {stream.name}", *pair) for pair in combinations(stream.reads + stream.polls, 2)]
            pairs += [(f"writes {stream.name}", *pair) for pair in combinations(stream.writes, 2)]
        for ram in self.rams.values():
            for bank in ram.banks.values():
                loads = combinations(bank.loads, 2)
                pairs += [(f"reads a bank of {ram.name}", a, b) for (a, x), (b, y) in loads if x is not y]
                pairs += [(f"writes a bank of {ram.name}", a, b) for (a, _), (b, _) in combinations(bank.stores, 2)]
        found: dict[str, Value] = {}
        for what, a, b in pairs:
            if (together := values.both(a, b)) is values.false:
                continue
            if _implies(a, b) or _implies(b, a):
                raise Unsupported(f"it {what} twice in one iteration, so it cannot run at II=1; use two iterations")
            found[what] = values.any([found.get(what, values.false), together])
        return found


def _implies(a: Value, b: Value) -> bool:
    return b.constant == 1 or facts_of(a).get(b, False)

"""The channels through which a kernel's pipeline meets its streams, RAMs and ROMs.

Data passes through channels that never stall. Beside each is a gate: a receive that carries nothing, and
is tied to the same stage. Its `valid` can hold that stage, and its `ready` is high in just the clock in
which the stage moves on. So a stage does all its reads and writes at once, and a RAM's output register
behaves as one of the pipeline's own.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ...design.model import delays
from ..dataflow.circuit import Field
from ..dataflow.effects import RamUse, StreamUse
from ..dataflow.iteration import Iteration
from ..dataflow.ranges import Value, full_range, width_of
from .banks import Bank

_ANY_STAGES = 1000
_DEEP_SHAPES = {16384: 1, 8192: 2, 4096: 4, 2048: 9}
"""The words of a block RAM, and their bits."""


@dataclass(frozen=True)
class BankGroup:
    """Banks with the same addresses. The numbers are places in the channels of their RAM."""

    width: int
    address_at: int
    word_at: int
    store_at: int
    """Of the enable, which the address and the word follow."""


@dataclass(frozen=True)
class RamPort:
    channel: str
    name: str
    depth: int
    address_width: int
    memories: list[BankGroup]
    ultra_packing: int
    """For UltraRAM, the words that share a row."""
    slice_words: int
    """If it is not 0, the RAM is cut into slices of so many words, with registers on both sides of each."""


@dataclass(frozen=True)
class RomPort:
    channel: str
    width: int
    words: list[int]


@dataclass
class Channels:
    receives: dict[str, list[Field]] = field(default_factory=dict)
    sends: dict[str, list[Field]] = field(default_factory=dict)
    gates: dict[str, Value] = field(default_factory=dict)
    """Each with the condition under which an iteration passes it."""
    ties: list[tuple[str, str, int, int]] = field(default_factory=list)
    """Two channels, and the fewest and most stages by which the second follows the first."""
    delays: dict[str, int] = field(default_factory=dict)
    causes: dict[Value, list[Value]] = field(default_factory=dict)
    streams: dict[str, StreamUse] = field(default_factory=dict)
    rams: list[RamPort] = field(default_factory=list)
    roms: list[RomPort] = field(default_factory=list)
    banks: list[Bank] = field(default_factory=list)
    clashes: dict[str, str] = field(default_factory=dict)

    @property
    def results(self) -> list[Field]:
        return [*(x for fields in self.sends.values() for x in fields), *((x, 1) for x in self.gates.values())]

    @property
    def widths(self) -> dict[str, int]:
        data = {name: sum(width for _, width in fields) for name, fields in (self.receives | self.sends).items()}
        return data | dict.fromkeys(self.gates, 1)

    def same_stage(self, first: str, *others: str) -> None:
        self.ties += [(first, other, 0, 0) for other in others]

    def add_read_port(self, channel: str, address: list[Field], word: list[Field], always: Value, slow: bool) -> None:
        self.sends[f"{channel}_address"], self.receives[f"{channel}_word"] = address, word
        self.gates[f"{channel}_load"] = always
        self.same_stage(f"{channel}_address", f"{channel}_load")
        self.ties.append((f"{channel}_address", f"{channel}_word", 1, 1))
        self.delays[f"{channel}_word"] = delays.BLOCK_RAM if slow else 0

    def add_sliced_read_port(self, channel: str, address: list[Field], word: list[Field], always: Value) -> None:
        """The address waits a stage in a register, and so does each slice's word before one is chosen."""
        self.sends[f"{channel}_address"], self.receives[f"{channel}_word"] = address, word
        self.gates |= {f"{channel}_{step}": always for step in ("ask", "load", "hold")}
        steps = enumerate(("ask", "load", "hold", "word"))
        self.ties += [(f"{channel}_address", f"{channel}_{step}", stages, stages) for stages, step in steps]
        self.delays[f"{channel}_word"] = delays.BLOCK_RAM

    def add_bank(self, bank: Bank, always: Value) -> None:
        operands, sums, start = (f"{bank.channel}_{name}" for name in ("operands", "sums", "start"))
        self.sends[operands], self.receives[sums], self.gates[start] = bank.operands, bank.results, always
        self.same_stage(operands, start)
        self.ties.append((operands, sums, bank.latency, bank.latency))
        self.banks.append(bank)

    def add_rom(self, columns: Sequence[Field], always: Value) -> None:
        """The columns are tables with one address."""
        words, start = [0] * max(len(table.detail) for table, _ in columns), 0
        for table, width in columns:
            for at, entry in enumerate(table.detail):
                words[at] |= entry % (1 << width) << start
            start += width
        address, channel = columns[0][0].operands[0], f"rom{len(self.roms)}"
        slow = len(words) > 64 and delays.is_block_ram(len(words), start)
        self.add_read_port(channel, [(address, width_of(address.range))], list(columns), always, slow)
        self.roms.append(RomPort(channel, start, words))


def _add_stream(ports: Channels, iteration: Iteration, pointer: str, stream: StreamUse, delay: int) -> None:
    values, channel, lanes = iteration.values, stream.name, sorted(stream.widths.items())
    ports.streams[channel] = stream
    if not stream.is_input:
        ports.sends[f"{channel}_beat"] = [(values.choose(stream.written[lane]), width) for lane, width in lanes]
        ports.gates[f"{channel}_write"] = values.any(stream.writes)
        ports.same_stage(f"{channel}_beat", f"{channel}_write")
        return
    beat = [(values.leaf("lane", (pointer, lane), full_range(width, False)), width) for lane, width in lanes]
    valid = values.leaf("valid", (pointer, None), (0, 1))
    gates = {f"{channel}_read": values.any(stream.reads), f"{channel}_poll": values.any(stream.polls)}
    ports.receives |= {f"{channel}_beat": beat, f"{channel}_valid": [(valid, 1)]}
    ports.gates |= gates
    ports.same_stage(f"{channel}_beat", f"{channel}_valid", *gates)
    ports.delays[f"{channel}_beat"] = delay
    ports.causes |= {leaf: list(gates.values()) for leaf, _ in [*beat, (valid, 1)]}


def _add_ram(ports: Channels, iteration: Iteration, pointer: str, ram: RamUse) -> None:
    values, channel, address_width = iteration.values, f"{ram.name}{len(ports.rams)}", width_of((0, ram.depth - 1))
    alike: dict[tuple[Value, Value, Value], list[int]] = {}
    for number, bank in sorted(ram.banks.items()):
        if bank.loads:
            enable = values.any(condition for condition, _ in bank.stores)
            alike.setdefault((values.choose(bank.loads), enable, values.choose(bank.stores)), []).append(number)
    if not alike:
        return
    addresses, words, stores = list[Field](), list[Field](), list[Field]()
    memories = []
    for (load_address, enable, store_address), banks in alike.items():
        places = (sum(width for _, width in fields) for fields in (addresses, words, stores))
        memories.append(BankGroup(len(banks) * ram.width, *places))
        addresses.append((load_address, address_width))
        words += [(values.leaf("word", (pointer, bank), full_range(ram.width, False)), ram.width) for bank in banks]
        stores += [(enable, 1), (store_address, address_width)]
        stores += [(values.choose(ram.banks[bank].stored), ram.width) for bank in banks]
    # An iteration may load a word and then store into it. Other accesses to a word are `distance` apart.
    loads_first = any(x is y for bank in ram.banks.values() for _, x in bank.loads for _, y in bank.stores)
    is_deep = ram.depth > delays.DEEPEST_BLOCK_RAM
    is_sliced = is_deep and not loads_first and not ram.ultra_packing
    if is_sliced:
        ports.add_sliced_read_port(channel, addresses, words, values.true)
    else:
        slow = any(delays.is_block_ram(ram.depth, memory.width) for memory in memories)
        ports.add_read_port(channel, addresses, words, values.true, slow)
    if is_deep and not is_sliced:  # its word comes too late for anything but a register
        outputs = (f"{name}_beat" for name, stream in ports.streams.items() if not stream.is_input)
        ports.ties += [(f"{channel}_word", output, 1, _ANY_STAGES) for output in outputs]
    ports.sends[f"{channel}_stored"], ports.gates[f"{channel}_store"] = stores, values.true
    ports.same_stage(f"{channel}_stored", f"{channel}_store")
    latest = ram.distance - 1 - is_sliced  # a slice is written a clock late
    ports.ties.append((f"{channel}_load", f"{channel}_store", 1 if loads_first else 1 - ram.distance, latest))
    ports.causes |= {leaf: [address for address, _ in addresses] for leaf, _ in words}
    slice_words = _slice_words(ram.depth, memories[0].width) if is_sliced else 0
    ports.rams.append(RamPort(channel, ram.name, ram.depth, address_width, memories, ram.ultra_packing, slice_words))


def _slice_words(depth: int, width: int) -> int:
    """Those of the shape of block RAM that takes the fewest blocks."""
    return min(_DEEP_SHAPES, key=lambda words: math.ceil(depth / words) * math.ceil(width / _DEEP_SHAPES[words]))


def find_channels(iteration: Iteration, input_delays: Mapping[str, int]) -> Channels:
    """All but the ROMs. `input_delays` says how late in the clock each stream's beat comes."""
    ports = Channels()
    for pointer, stream in iteration.effects.streams.items():
        if stream.widths:
            _add_stream(ports, iteration, pointer, stream, input_delays.get(stream.name, 0))
    for pointer, ram in iteration.effects.rams.items():
        _add_ram(ports, iteration, pointer, ram)
    for number, (what, condition) in enumerate(iteration.effects.clashes().items()):
        ports.gates[f"clash{number}"], ports.clashes[f"clash{number}"] = condition, what
    return ports

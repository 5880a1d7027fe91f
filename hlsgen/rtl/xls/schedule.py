"""Writes a kernel as an XLS proc, and has XLS pipeline it at one iteration a clock."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...design.model import delays
from .. import tools
from ..dataflow.circuit import Circuit, Field
from ..dataflow.iteration import Iteration
from ..dataflow.ranges import Value
from ..unsupported import Unsupported
from .banks import find_banks
from .body import Bits, Body, is_shifts_and_adds
from .channels import Channels, find_channels
from .stages import Piece, pieces_of

_MOST_BITS_IN_LOGIC = 1024
_SLOW_OPERATIONS = ("mul", "div", "rem", "shl", "shr", "table")
_ROOM_BESIDE_A_BLOCK = 20
_SHARE_THAT_FILLS_A_STAGE = 0.85
_WORD_BITS = 256


@dataclass(frozen=True)
class Pipeline:
    verilog: str
    ports: Channels
    stages: int


@dataclass(frozen=True)
class _Block:
    """Logic that is slower than the clock, or nearly so. It is a module of its own, and fills one stage.

    XLS would otherwise lengthen every stage of the kernel to match it.
    """

    parameters: tuple[Bits, ...]
    lines: tuple[str, ...]
    result: Bits


def _package(text: str) -> Any:
    import xls  # optional, and slow to load

    return xls.Package.parse_ir(text)


def _add_roms(ports: Channels, circuit: Circuit, always: Value) -> None:
    """Large tables are read in a clock of their own, unless a recurrence waits for them."""
    by_address: dict[Value, list[Field]] = {}
    for node, *others in circuit.groups:
        if node.op == "table" and not others:
            by_address.setdefault(node.operands[0], []).append((node, circuit.widths[node]))
    for columns in by_address.values():
        entries = max(len(table.detail) for table, _ in columns)
        if entries > delays.MOST_ENTRIES_IN_LOGIC or entries * sum(width for _, width in columns) > _MOST_BITS_IN_LOGIC:
            ports.add_rom(columns, always)


class _Proc:
    def __init__(self, iteration: Iteration, ports: Channels, circuit: Circuit, period: int, kernel: str) -> None:
        self._circuit, self._period, self._kernel = circuit, period, kernel
        self.body, self.blocks = Body(circuit, kernel), dict[_Block, int]()
        self.states = [state for state in iteration.states if state.node in circuit.widths]
        body, widths = self.body, ports.widths
        token = body.line("token", "literal(value=token)")
        for number, state in enumerate(self.states):
            variable = iteration.variables.get(state.node.detail, "state")
            body.wires[state.node] = Bits(f"{kernel}_{variable}_r{number}", circuit.widths[state.node])
        for channel, fields in ports.receives.items():
            both = body.line(f"(token, bits[{widths[channel]}])", f"receive({token}, channel={channel})")
            body.unpack(body.apply("tuple_index", widths[channel], text=f"{both}, index=1"), fields)
        pieces = pieces_of(circuit, set(body.wires), period)
        self._feedback_delays = dict[Value, float]()
        self._seen_outside = set(map(circuit.origin, (*circuit.results, *circuit.next.values())))
        for piece in pieces:
            self._seen_outside |= {x for node in piece.nodes for x in circuit.sources(node)}.difference(piece.nodes)
        for piece in pieces:
            if nodes := [node for node in piece.nodes if node.operands and node not in body.wires]:
                self._define(nodes, piece)
        # A beat that steers its own read shares a stage with that logic. If both are too slow for it, XLS would
        # lengthen every other stage as well.
        for channel, fields in ports.receives.items():
            feedback = max((self._feedback_delays.get(leaf, 0) for leaf, _ in fields), default=0)
            if feedback and feedback + ports.delays.get(channel, 0) > _SHARE_THAT_FILLS_A_STAGE * period:
                ports.delays.pop(channel, None)
        for channel, fields in ports.sends.items():
            body.line("token", f"send({token}, {body.pack(fields).name}, channel={channel})")
        for channel, condition in ports.gates.items():
            body.line(
                "(token, bits[1])", f"receive({token}, predicate={body.bits(condition, 1).name}, channel={channel})"
            )
        for state in self.states:
            own = body.wires[state.node]
            body.line("()", f"next_value(param={own.name}, value={body.bits(state.next, own.width).name})")
        assert not body.parameters

    def _define(self, nodes: Sequence[Value], piece: Piece) -> None:
        is_recurrence = piece.is_alone and len(piece.nodes) > 1
        is_indivisible = is_recurrence or any(map(_is_slow, nodes))
        if is_indivisible or not piece.is_alone:
            apart = Body(self._circuit, self._kernel)
            for node in nodes:
                apart.define(node)
            results = [(node, self._circuit.widths[node]) for node in nodes if node in self._seen_outside]
            result = apart.pack(results)
            self._feedback_delays |= dict.fromkeys(piece.nodes if is_recurrence else (), result.delay)
            if result.delay > _SHARE_THAT_FILLS_A_STAGE * self._period:
                block = _Block(tuple(apart.parameters.values()), tuple(apart.lines), result)
                arguments = [self.body.wires[node].name for node in apart.parameters]
                text = ", ".join([*arguments, f"to_apply=block{self.blocks.setdefault(block, len(self.blocks))}"])
                self.body.unpack(self.body.apply("invoke", result.width, text=text), results)
                return
        for node in nodes:
            self.body.define(node)


def _is_slow(node: Value) -> bool:
    return node.op in _SLOW_OPERATIONS and not is_shifts_and_adds(node)


def _word_literal(value: int, width: int) -> str:
    """In parts, as some tools limit a number's length."""
    sizes = [(start, min(_WORD_BITS, width - start)) for start in range(0, width, _WORD_BITS)]
    parts = [f"{size}'h{(value >> start) % (1 << size):x}" for start, size in reversed(sizes)]
    return parts[0] if len(parts) == 1 else f"{{{', '.join(parts)}}}"


def _block_verilog(block: _Block, name: str) -> str:
    package = _package(tools.render("xls/block.ir", block=block))
    result = package.schedule_and_codegen(
        generator="combinational", module_name=name, use_system_verilog=False, array_index_bounds_checking=False
    )
    return str(result.get_verilog_text())


def schedule(
    iteration: Iteration,
    name: str,
    kernel: str,
    clock_period: float,
    input_delays: Mapping[str, int],
    lockstep: bool,
    work: Path,
) -> Pipeline:
    """The module `name`, whose signals start with `kernel`.

    With `lockstep`, all inputs are taken in one clock, and all outputs given in one.
    """
    ports, period = find_channels(iteration, input_delays), delays.period_of(clock_period)
    for is_input in (True, False) if lockstep else ():
        ports.same_stage(*(f"{channel}_beat" for channel, x in ports.streams.items() if x.is_input == is_input))
    circuit = Circuit(iteration.states, ports.results, ports.causes)
    for node in (node for group in circuit.groups if len(group) > 1 for node in group if node.op == "word"):
        raise Unsupported(
            f"an address of {iteration.effects.rams[node.detail[0]].name} depends on the word that was just loaded, "
            "so it cannot run at II=1; take addresses from counters"
        )
    _add_roms(ports, circuit, iteration.values.true)
    for bank in find_banks(circuit, iteration.values.interval) if iteration.values.interval > 1 else ():
        ports.add_bank(bank, iteration.values.true)
    proc = _Proc(iteration, ports, circuit, period, kernel)
    states = [(proc.body.wires[x.node], x.initial % (1 << circuit.widths[x.node])) for x in proc.states]
    text = tools.render("xls/proc.ir", name=name, ports=ports, blocks=proc.blocks, states=states, lines=proc.body.lines)
    (work / f"{name}.ir").write_text(text)
    options = tools.render(
        "xls/scheduling.textproto",
        model=delays.MODEL,
        period=period,
        block_delay=period - _ROOM_BESIDE_A_BLOCK,
        ports=ports,
    )
    try:
        result = _package(text).schedule_and_codegen(
            with_delay_model=True,
            scheduling_options_textproto=options,
            codegen_flags_textproto=tools.render("xls/codegen.textproto", name=f"{name}_pipeline"),
        )
    except RuntimeError as error:
        raise Unsupported(
            "XLS cannot schedule it at II=1; a store may be too many clocks behind the load that it depends on. "
            f"XLS says: {str(error).splitlines()[0][:300]}"
        ) from None
    pipeline = result.get_verilog_text()
    stages = 1 + len(re.findall(r"^  reg p\d+_(?:inputs_)?valid;", pipeline, re.M))
    blocks = [_block_verilog(block, f"{name}_block{number}") for block, number in proc.blocks.items()]
    wrapper = tools.render("verilog/kernel.v", name=name, ports=ports, stages=stages, word_literal=_word_literal)
    return Pipeline("\n".join([wrapper, pipeline, *blocks]), ports, stages)

"""Plans an io_stream design.

Kernels that set the pace are planned first, from the outputs back. That gives each connected part of the graph
its budget of clocks a frame. The others are then planned from the inputs on, to fit their neighbours within it.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import replace

from ...errors import Error, about, unknown
from ...graph.node import Graph, Node
from ...graph.permute import Permute, before_reshapes
from ...options import Options
from ...passes.ports import packing_of
from ..kernels import kernels_for
from ..kernels.epilogue.elementwise import Elementwise
from ..model.connected import connected_parts
from ..model.design import Channel, Design, Port
from ..model.kernel import Plan
from ..model.layout import Layout
from ..model.setting import Setting
from ..model.target import Target
from ..model.units import Unit, fuse
from ..numbers import ceil_div, largest_divisor
from .assembly import summary_of
from .choose import Job, Score, best, is_good_enough, scores_until_ideal
from .ports import port_layout
from .wiring import Stream, Wiring

Reader = tuple[Unit, int] | str
"""A unit and the number of one of its operands, or the name of an output port."""
FORCEABLE = {"swap": {"swap"}, "reorder": {"reorder"}, "shuffle": {"shuffle"}, "copy": {"shuffle", "wire"}}
_SLOW = 1.25
_UNNOTICED_SHARE, _UNNOTICED_CLOCKS = 25, 8
"""A kernel may always take this part of the budget plus these clocks, which hardly shows in the latency."""


def plan_streams(graph: Graph, options: Options, target: Target) -> Design:
    return _Planner(graph, options, target).run()


class _Planner:
    def __init__(self, graph: Graph, options: Options, target: Target) -> None:
        self._graph, self._options, self._target = graph, options, target
        self._units, self._wiring = fuse(graph), Wiring(graph, options, target)
        self._readers: dict[Node, list[Reader]] = defaultdict(list)
        for unit in self._units:
            for at, x in enumerate(unit.operands):
                self._readers[x].append((unit, at))
        for name, node in graph.outputs.items():
            self._readers[before_reshapes(node)].append(name)
        self._input_layouts = {name: port_layout(name, x, options, target) for name, x in graph.inputs.items()}
        self._demands: dict[Reader, Layout] = {
            name: port_layout(name, x, options, target) for name, x in graph.outputs.items()
        }
        """The layouts that readers are known to want."""
        self._to_ports: set[Reader] = set(graph.outputs)
        self._part = connected_parts(graph.nodes, lambda node: node.inputs)
        self._budgets: dict[int, int] = defaultdict(lambda: options.target_cycles or 1)
        self._port_lanes: dict[int, int] = defaultdict(int)
        self._paced: dict[Unit, Plan] = {}
        self._streams: dict[Reader, Stream] = {}
        self._warnings: list[str] = []

    def run(self) -> Design:
        graph, wiring, frames = self._graph, self._wiring, self._options.frames_per_call
        self._find_budgets()
        inputs = []
        for name, node in graph.inputs.items():
            layout = self._input_layouts[name]
            channel = Channel(wiring.input_identifiers[name], node.type, layout.lanes, layout.beats * frames)
            inputs.append(Port(name, channel, packing_of(name, node.shape, self._options, is_ordered=True).shape))
            self._hand_out(Stream(node, channel, layout), (name,))
        for unit in self._units:
            with about(f"layer {unit.names[0]!r}"):
                stream = self._build(unit)
                writer = wiring.writer_of(stream.channel) if unit.is_elementwise else None
                self._hand_out(stream, writer.names if writer else unit.names)
        outputs = tuple(self._output(name, node) for name, node in graph.outputs.items())
        layers = tuple(wiring.layers)
        return Design(
            self._options,
            self._target,
            tuple(inputs),
            outputs,
            layers,
            warnings=tuple(self._warnings),
            idle_options=wiring.idle_options(),
        )

    def _find_budgets(self) -> None:
        """The beats of the busiest port or tensor, or the clocks of the slowest kernel that sets the pace."""
        ports = [(x, self._input_layouts[name]) for name, x in self._graph.inputs.items()]
        for node, layout in ports + [(x, self._demands[name]) for name, x in self._graph.outputs.items()]:
            self._spend(node, layout.beats)
            self._port_lanes[self._part[node]] = max(self._port_lanes[self._part[node]], layout.lanes)
        for unit in reversed(self._units):
            result, wanted = unit.result, self._wanted(unit.result)
            if unit.is_elementwise:
                self._pass_demand_on(unit, wanted)
                continue
            with about(f"layer {unit.names[0]!r}"):
                kernel = kernels_for(result.op)[0]
                if not kernel.sets_pace:
                    self._spend(result, ceil_div(result.size, self._natural_lanes(result)))
                    continue
                plan = self._paced[unit] = next(kernel.plans(result, self._setting(unit, (), wanted, kernel.folds)))
            self._demands |= {(unit, at): layout for at, layout in enumerate(plan.inputs)}
            self._spend(result, max(each.trips for each in plan.kernels))

    def _pass_demand_on(self, unit: Unit, wanted: Layout | None) -> None:
        """Elementwise layers take any layout, so they want what their own reader does."""
        if wanted is None:
            return
        for at in range(len(unit.operands)):
            self._demands[unit, at] = wanted
            if self._feeds_port(unit.result):
                self._to_ports.add((unit, at))

    def _spend(self, node: Node, clocks: int) -> None:
        self._budgets[self._part[node]] = max(self._budgets[self._part[node]], clocks)

    def _natural_lanes(self, node: Node) -> int:
        """Those of the ports, or with no `lanes` those of a whole row if that is more."""
        row = next((size for size in reversed(node.shape) if size > 1), 1)
        lanes = max(
            self._port_lanes[self._part[node]], self._options.lanes or largest_divisor(row, self._most_lanes(node))
        )
        return min(lanes, self._most_lanes(node))

    def _most_lanes(self, node: Node) -> int:
        return self._target.most_lanes(node.type)

    def _wanted(self, node: Node) -> Layout | None:
        """What the fastest reader wants."""
        layouts = filter(None, map(self._wanted_by, self._readers[node]))
        return min(layouts, key=lambda layout: layout.beats, default=None)

    def _wanted_by(self, reader: Reader) -> Layout | None:
        """An elementwise layer wants what another of its operands already has."""
        if unit := _elementwise_unit(reader):
            for at in range(len(unit.operands)):
                other = self._streams.get((unit, at))
                if other and not other.layout.empty_beats:
                    return other.layout
        return self._demands.get(reader)

    def _feeds_port(self, node: Node) -> bool:
        return any(reader in self._to_ports for reader in self._readers[node])

    def _option_names(self, unit: Unit) -> tuple[str, ...]:
        """A kernel takes the options of the elementwise layers that alone follow it, too."""
        readers = self._readers[unit.result]
        follower = _elementwise_unit(readers[0]) if len(readers) == 1 else None
        return unit.names + follower.names if follower else unit.names

    def _setting(self, unit: Unit, offered: tuple[Layout, ...], wanted: Layout | None, folds: bool = False) -> Setting:
        options, node, names = self._options, unit.result, self._option_names(unit)
        own_lanes, budget = self._wiring.option(names, "lanes"), self._budgets[self._part[node]]
        own_reuse = self._wiring.option(names, "reuse_factor") if folds else None
        leaving = wanted.beats if wanted else ceil_div(node.size, self._natural_lanes(node))
        unnoticed = (
            budget if options.target_cycles and unit.is_elementwise else budget // _UNNOTICED_SHARE + _UNNOTICED_CLOCKS
        )
        # A kernel's outlet can split results that are too wide, so it is the operands that limit the lanes.
        most_lanes = min(map(self._most_lanes, unit.operands or [node]))
        return Setting(
            target=self._target,
            offered=offered,
            wanted=wanted,
            cycles=min(budget, max(leaving, unnoticed, *(layout.beats for layout in offered))),
            port_lanes=self._port_lanes[self._part[node]],
            most_lanes=min(most_lanes, own_lanes or most_lanes),
            frames=None if options.free_running else options.frames_per_call,
            lanes_option=own_lanes or options.lanes,
            reuse_factor=own_reuse or (None if options.target_cycles else options.reuse_factor),
            target_cycles=options.target_cycles,
        )

    def _build(self, unit: Unit) -> Stream:
        wiring, node, budget = self._wiring, unit.result, self._budgets[self._part[unit.result]]
        operands = [self._streams[unit, at] for at in range(len(unit.operands))]
        plan = self._paced.get(unit) or self._choose(unit, operands)
        first_added = len(wiring.layers)
        channels = [
            wiring.converted(stream, layout, budget, unit.names).channel
            for stream, layout in zip(operands, plan.inputs, strict=True)
        ]
        for kernel in plan.kernels:
            fused = None
            if isinstance(kernel, Elementwise) and len(channels) == 1:
                fused = wiring.fuse_into_writer(unit, kernel.epilogue, channels[0])
            channels = [fused or wiring.run(kernel, channels, node, unit.names, summary_of(unit))]
        self._check_rate(unit, first_added, budget)
        return Stream(node, channels[0], plan.output)

    def _choose(self, unit: Unit, operands: list[Stream]) -> Plan:
        node = unit.result
        setting = self._setting(unit, tuple(stream.layout for stream in operands), self._wanted(node))
        minds_latency = not (unit.is_elementwise and self._options.target_cycles)
        job = Job(unit.operands, node, self._budgets[self._part[node]], self._feeds_port(node), minds_latency)
        if unit.is_elementwise:
            as_it_is = len(operands) == 1 and self._can_fuse_as_it_is(unit, operands[0])
            return best(scores_until_ideal(Elementwise.plans_for(unit, setting, as_it_is), job, setting), job, setting)
        names = self._option_names(unit)
        forced = self._options.of_layer(names, "kernel") if isinstance(node.op, Permute) else None
        if forced and (scores := _scores(node, job, setting, forced)):
            self._wiring.option(names, "kernel")
        else:
            scores = _scores(node, job, setting, None)
        if not scores:
            raise Error(
                f"no kernel applies to {summary_of(unit)} with at most {setting.most_lanes} lane(s); raise `lanes`"
            )
        return best(scores, job, setting)

    def _can_fuse_as_it_is(self, unit: Unit, operand: Stream) -> bool:
        """A beat that is too wide for a stream never becomes one, if the layers run in the kernel that computes it."""
        writer = self._wiring.writer_of(operand.channel)
        is_capped = self._options.of_layer(unit.names, "lanes")
        return bool(
            writer and writer.kernel.is_lockstep and self._wiring.has_free_outlet(operand.channel) and not is_capped
        )

    def _check_rate(self, unit: Unit, first_added: int, budget: int) -> None:
        clocks = max((layer.trips for layer in self._wiring.layers[first_added:]), default=0)
        if clocks <= _SLOW * budget + 1 or unit in self._paced:
            return
        own = [key for key in ("lanes", "kernel") if self._options.of_layer(self._option_names(unit), key)]
        remedy = f"change or remove its own `{own[0]}`" if own else "try other `lanes`, or `packing='dense'`"
        self._warnings.append(
            f"layer {unit.names[0]!r} takes {clocks:,} clocks a frame, where the limit is {budget:,}; {remedy}"
        )

    def _hand_out(self, stream: Stream, names: tuple[str, ...]) -> None:
        readers = self._readers[stream.node]
        self._streams.update(zip(readers, self._wiring.forked(stream, len(readers), names), strict=True))

    def _output(self, name: str, node: Node) -> Port:
        wiring, layout = self._wiring, self._demands[name]
        stream = wiring.converted(self._streams[name], layout, self._budgets[self._part[node]], (name,), clears=True)
        if wiring.writer_of(stream.channel) is None:
            stream = wiring.passed_on(stream, (name,), layout.lanes)
        channel = replace(stream.channel, identifier=wiring.output_identifiers[name])
        wiring.change_output(stream.channel, channel)
        return Port(name, channel, packing_of(name, node.shape, self._options, is_ordered=True).shape)


def _scores(node: Node, job: Job, setting: Setting, forced: str | None) -> list[Score]:
    if forced and forced not in FORCEABLE:
        raise unknown("kernel", forced, FORCEABLE)
    scores: list[Score] = []
    for kernel in kernels_for(node.op):
        if kernel.is_last_resort and not forced and is_good_enough(scores, job, setting):
            continue
        plans = (plan for plan in kernel.plans(node, setting) if not forced or _uses_only(plan, FORCEABLE[forced]))
        scores += scores_until_ideal(plans, job, setting)
    return scores


def _elementwise_unit(reader: Reader) -> Unit | None:
    return reader[0] if not isinstance(reader, str) and reader[0].is_elementwise else None


def _uses_only(plan: Plan, kernels: set[str]) -> bool:
    """Wiring around the kernel does not count."""
    used = {kernel.name for kernel in plan.kernels}
    return (used - {"wire"} or used) <= kernels

"""Plans an io_stream design.

Kernels that set the pace are planned first, from the outputs back. That gives the budget of clocks a frame. The
others are then planned from the inputs on, to fit their neighbours within it.
"""

from __future__ import annotations

from dataclasses import replace

from ...errors import Error, about
from ...graph.node import Graph, Node
from ...graph.permute import Permute
from ...options import Options
from ...passes.memory.transfers import Fetch, Store
from ...passes.ports import packing_of
from ..kernels import kernels_for
from ..kernels.epilogue.elementwise import Elementwise
from ..model.design import Channel, Design, Port
from ..model.kernel import Plan
from ..model.layout import Layout
from ..model.setting import Setting
from ..model.target import Target
from ..model.units import Unit, fuse
from ..tradeoffs import HOPELESS_RATE, STRETCH_CLOCKS, STRETCH_SHARE
from .assembly import summary_of
from .budgets import Budgets
from .choose import Job, all_scores, best, cheapest, score, scores_until_ideal
from .demands import Demands, Reader
from .ports import port_layout
from .wiring import Stream, Wiring


def plan_streams(graph: Graph, options: Options, target: Target) -> Design:
    return _Planner(graph, options, target).run()


class _Planner:
    def __init__(self, graph: Graph, options: Options, target: Target) -> None:
        self._graph, self._options, self._target = graph, options, target
        self._units, self._wiring = fuse(graph), Wiring(graph, options, target)
        self._input_layouts = {name: port_layout(name, x, options, target) for name, x in graph.inputs.items()}
        self._output_layouts = {name: port_layout(name, x, options, target) for name, x in graph.outputs.items()}
        self._demands = Demands(graph, self._units, self._output_layouts)
        self._budgets = Budgets(graph, options, target)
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
        for name, node in self._graph.inputs.items():
            self._budgets.add_port(node, self._input_layouts[name])
        for name, node in self._graph.outputs.items():
            self._budgets.add_port(node, self._output_layouts[name])
        for node in self._graph.nodes:
            if isinstance(node.op, Fetch | Store):
                lanes = min(node.op.lanes, self._options.lanes or node.op.lanes)
                self._budgets.add_port(node, Layout.dense(node.op.runs.size, lanes))
        for unit in reversed(self._units):
            if unit.is_elementwise:
                self._demands.pass_on(unit)
                continue
            with about(f"layer {unit.names[0]!r}"):
                self._budgets.allow(unit.result, self._pace(unit))

    def _pace(self, unit: Unit) -> int:
        """The clocks that it needs. A kernel that sets the pace is planned here."""
        node, kernels = unit.result, [kernel for kernel in kernels_for(unit.result.op) if kernel.sets_pace]
        if not kernels:
            return self._budgets.natural_beats(node)
        folds = any(kernel.folds for kernel in kernels)
        # Only a port's lanes are known by now. Any other writer is asked for those that the product takes.
        ports = [self._input_layouts[name] for name, x in self._graph.inputs.items() if x in unit.operands[:1]]
        setting = self._setting(unit, tuple(ports) if folds else (), folds)
        plans = [plan for kernel in kernels for plan in kernel.plans(node, setting)]
        plan = self._paced[unit] = cheapest(plans, lambda plan: plan.kernels, self._target.fabric)
        self._demands.ask(unit, plan.inputs)
        return max(each.trips for each in plan.kernels)

    def _option_names(self, unit: Unit) -> tuple[str, ...]:
        """A kernel takes the options of the elementwise layers that alone follow it, too."""
        follower = self._demands.follower(unit)
        return unit.names + follower.names if follower else unit.names

    def _setting(self, unit: Unit, offered: tuple[Layout, ...], folds: bool = False, pace: int = 0) -> Setting:
        """`pace` is the clocks over which its operand is spread, where that is known."""
        options, node, names = self._options, unit.result, self._option_names(unit)
        own_lanes, budget = self._wiring.option(names, "lanes"), self._budgets.clocks(node)
        own_reuse = self._wiring.option(names, "reuse_factor") if folds else None
        for_products = {key: self._wiring.option(names, key) for key in ("simd", "pe", "multiplier") if folds}
        wanted = self._demands.wanted(node)
        leaving = wanted.beats if wanted else self._budgets.natural_beats(node)
        is_unhurried = options.target_cycles and unit.is_elementwise
        stretched = budget if is_unhurried else int(STRETCH_SHARE * budget) + STRETCH_CLOCKS
        # A kernel's outlet can split results that are too wide, so it is the operands that limit the lanes.
        most_lanes = min(self._target.most_lanes(x.type) for x in unit.operands or [node])
        return Setting(
            target=self._target,
            offered=offered,
            wanted=wanted,
            cycles=min(budget, max(leaving, stretched, pace, *(layout.beats for layout in offered))),
            port_lanes=self._budgets.port_lanes(node),
            most_lanes=min(most_lanes, own_lanes or most_lanes),
            frames=None if options.free_running else options.frames_per_call,
            lanes_option=own_lanes or options.lanes,
            reuse_factor=own_reuse or (None if options.target_cycles else options.reuse_factor),
            target_cycles=options.target_cycles,
            **for_products,
        )

    def _build(self, unit: Unit) -> Stream:
        wiring, node, budget = self._wiring, unit.result, self._budgets.clocks(unit.result)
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
        pace = self._pace_of_sums(operands) if unit.is_elementwise else 0
        setting = self._setting(unit, tuple(stream.layout for stream in operands), pace=pace)
        minds_latency = not (unit.is_elementwise and (self._options.target_cycles or pace))
        job = Job(unit.operands, node, self._budgets.clocks(node), self._demands.feeds_port(node), minds_latency)
        if unit.is_elementwise:
            as_it_is = len(operands) == 1 and self._can_fuse_as_it_is(unit, operands[0])
            plans = Elementwise.plans_for(unit, setting, as_it_is)
            scores = [score(plan, job, setting) for plan in plans] if pace else scores_until_ideal(plans, job, setting)
            return best(scores, job, setting)
        names = self._option_names(unit)
        forced = self._options.of_layer(names, "kernel") if isinstance(node.op, Permute) else None
        if forced and (scores := all_scores(job, setting, forced)):
            self._wiring.option(names, "kernel")
        else:
            scores = all_scores(job, setting)
        if not scores:
            raise Error(
                f"no kernel applies to {summary_of(unit)} with at most {setting.most_lanes} lane(s); raise `lanes`"
            )
        return best(scores, job, setting)

    def _pace_of_sums(self, operands: list[Stream]) -> int:
        """The clocks of a product that gives an operand with pauses between its beats, or else 0."""
        writers = (self._wiring.writer_of(stream.channel) for stream in operands)
        products = [writer.kernel for writer in writers if writer and writer.kernel.folds]
        return max((kernel.trips for kernel in products if kernel.trips > kernel.output.number), default=0)

    def _can_fuse_as_it_is(self, unit: Unit, operand: Stream) -> bool:
        """A beat that is too wide for a stream never becomes one, if the layers run in the kernel that computes it."""
        writer = self._wiring.writer_of(operand.channel)
        is_capped = self._options.of_layer(unit.names, "lanes")
        return bool(
            writer and writer.kernel.is_lockstep and self._wiring.has_free_outlet(operand.channel) and not is_capped
        )

    def _check_rate(self, unit: Unit, first_added: int, budget: int) -> None:
        clocks = max((layer.trips for layer in self._wiring.layers[first_added:]), default=0)
        if clocks <= HOPELESS_RATE * budget + 1 or unit in self._paced:
            return
        own = [key for key in ("lanes", "kernel") if self._options.of_layer(self._option_names(unit), key)]
        remedy = f"change or remove its own `{own[0]}`" if own else "try other `lanes`, or `packing='dense'`"
        self._warnings.append(
            f"layer {unit.names[0]!r} takes {clocks:,} clocks a frame, where the limit is {budget:,}; {remedy}"
        )

    def _hand_out(self, stream: Stream, names: tuple[str, ...]) -> None:
        readers = self._demands.readers[stream.node]
        for reader, own in zip(readers, self._wiring.forked(stream, len(readers), names), strict=True):
            self._streams[reader] = own
            self._demands.offer(reader, own.layout)

    def _output(self, name: str, node: Node) -> Port:
        wiring, layout = self._wiring, self._output_layouts[name]
        stream = wiring.converted(self._streams[name], layout, self._budgets.clocks(node), (name,), clears=True)
        if wiring.writer_of(stream.channel) is None:
            stream = wiring.passed_on(stream, (name,), layout.lanes)
        channel = replace(stream.channel, identifier=wiring.output_identifiers[name])
        wiring.change_output(stream.channel, channel)
        return Port(name, channel, packing_of(name, node.shape, self._options, is_ordered=True).shape)

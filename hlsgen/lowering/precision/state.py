"""Gives a type to each state that declares none, and measures how errors add up from frame to frame.

A state's type must hold its own next value. Where reading the model again with that type shows that it does, the state
is exact. Any other is a growing one: it gets its range from a long run of the source model, and spare low bits.
"""

import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress

import numpy as np

from ...errors import DesignWarning, Error, warn
from ...graph import golden
from ...graph.copy import Copy
from ...graph.elementwise import Cast
from ...graph.layers import Measured, ModelGraph
from ...graph.node import Graph, Node, Signature, in_order
from ...graph.permute import Permute, Reshape
from ...graph.scan import Scan
from ...graph.state import check_pairs, closed, feedback_type
from ...options import Options
from ...quantize import to_codes
from ...types import Array, Shape, Type, bits_for, parse_type
from . import comparison, ranges
from .comparison import SourceModel
from .constants import exponent
from .parameters import with_parameters
from .policy import Choice, Precision
from .samples import Samples, made_up, source_codes

_TRIES = 3
"""A state that outgrows its type so many times in a row is a growing one."""
_WIDEST_EXACT, _WIDEST = 40, 48
_FRACTION = 16
"""Of a growing state of about 1. That is more than a layer has, since its rounding errors add up."""
_FEWEST_FRAMES, _SOME_FRAMES, _MOST_FRAMES = 4, 16, 1024
_STEPS_IN_A_RUN, _ELEMENTS_IN_A_RUN = 1 << 14, 1 << 25
_STILL_GROWING = 1.9
"""A state whose peak is so many times that of the run's first half has no bound."""
Frames = dict[str, Array]
"""By name, with leading axes of frames and of runs that go side by side."""


def _run_frames(step: Callable[[Frames], Frames], graph: Graph, frames: Mapping[str, Array]) -> tuple[Frames, Frames]:
    """The state before each frame, and the results. `step` runs the opened graph on one frame of each run."""
    count, runs = next(iter(frames.values())).shape[:2]
    state = {name: np.zeros((runs, *x.before.shape), np.uint8) for name, x in graph.state.items()}
    befores, results = [], []
    for at in range(count):
        befores.append(state)
        results.append(step({name: values[at] for name, values in frames.items()} | state))
        state = {name: results[-1][x.output].reshape(runs, *x.before.shape) for name, x in graph.state.items()}
    return _stacked(befores), _stacked(results)


def _stacked(frames: list[Frames]) -> Frames:
    return {name: np.stack([each[name] for each in frames]) for name in frames[0]}


def _run_source(source: SourceModel, graph: Graph, frames: Mapping[str, Array]) -> tuple[Frames, Frames]:
    """A type that is named for a state is part of the model's meaning."""

    def step(inputs: Frames) -> Frames:
        results = source.run(inputs, list(graph.results))
        for x, _, output in graph.state.values():
            if x.type.kind == "fixed" and not x.op.picked:
                results[output] = _reals(x, to_codes(results[output], feedback_type(x.type))[0])
        return results

    return _run_frames(step, graph, frames)


def source_inputs(source: SourceModel, graph: Graph, inputs: Mapping[str, Array]) -> Frames:
    """All that the source model takes for these consecutive frames: they, and its own state before each."""
    if not graph.state:
        return dict(inputs)
    befores, _ = _run_source(source, graph, {name: values[:, None] for name, values in inputs.items()})
    return {**inputs, **{name: values[:, 0] for name, values in befores.items()}}


def _reals(x: Node, codes: Array) -> Array:
    return x.type.values(codes) if x.type.kind == "float" else np.asarray(codes * 2.0**-x.type.fraction)


def _origins(after: Node, nexts: Mapping[Node, Node]) -> list[Node]:
    """The tensors whose values get there unchanged, in this frame or through state. `nexts` has each state's."""

    def passed_on(x: Node) -> tuple[Node, ...]:
        if isinstance(x.op, Cast):
            is_exact = x.type.kind == "fixed" and x.op.dropped(x.inputs[0]) <= 0 and not x.op.may_overflow(x.inputs[0])
            return x.inputs if is_exact and not x.op.picked else ()
        moves = isinstance(x.op, Reshape | Permute) or (isinstance(x.op, Copy) and not x.op.fill)
        return x.inputs if moves else (nexts[x],) if x in nexts else ()

    return [x for x in in_order([after], inputs=passed_on) if not passed_on(x)]


def _holding(shape: Shape, parts: list[Node]) -> Signature:
    """All their values, and zero. Its type may be wider than any can be."""
    fraction = max((x.type.fraction for x in parts), default=0)
    ends = [0, *(end << fraction - x.type.fraction for x in parts for end in (x.low, x.high))]
    low, high = min(ends), max(ends)
    if len({x.type for x in parts}) == 1:
        return Signature(shape, parts[0].type, low, high)
    return Signature(shape, Type(bits_for(low, high), bits_for(low, high) - fraction, low < 0), low, high)


def _fits(needed: Signature, x: Node) -> bool:
    finer = x.type.fraction - needed.type.fraction
    return finer >= 0 and x.low <= needed.low << finer and needed.high << finer <= x.high


class StateTypes:
    """Reads a model, as often as it takes to find its state's types. With no state, that is once."""

    def __init__(
        self,
        read: Callable[[Precision], ModelGraph],
        open_source: Callable[[ModelGraph], SourceModel],
        options: Options,
        samples_with: Callable[[Mapping[str, Array]], Samples],
    ) -> None:
        """`samples_with` takes the values of the state."""
        self._read, self._open_source, self._options = read, open_source, options
        self._samples_with = samples_with
        self.inputs = list(options.state.values())
        self._types: dict[str, Signature] = {}
        self._growing: set[str] = set()
        self._run: _LongRun | None = None
        self._has_started = False

    def read(self, choices: Mapping[str, Choice]) -> tuple[ModelGraph, Precision]:
        graph, precision = self._once(choices)
        if not self.inputs:
            return graph, precision
        check_pairs(graph, self._options.state)
        unbounded = self._growing.copy()
        with warnings.catch_warnings(action="ignore", category=DesignWarning):  # the first reading has given them
            if not self._has_started:
                self._start(graph, precision)
                graph, precision = self._once(choices)
            tries = dict.fromkeys(self._types, 0)
            while (types := self._retyped(graph, precision, choices, tries)) != self._types:
                self._types = types
                graph, precision = self._once(choices)
        for name in sorted(self._growing - unbounded):
            self._warn_if_unbounded(name)
        return graph, precision

    def _once(self, choices: Mapping[str, Choice]) -> tuple[ModelGraph, Precision]:
        samples = self._samples_with(self._run.samples if self._run else {})
        precision = Precision(self._options, samples, choices, self._types)
        precision.default_used = bool(self._growing)
        precision.picked.update(() if self._options.precision else self._growing)
        return with_parameters(self._read(precision), samples.parameters), precision

    def _start(self, graph: ModelGraph, precision: Precision) -> None:
        """The first reading took the state for an input. An exact model must not keep that input's fraction."""
        self._has_started = True
        if precision.picked:
            self._long_run(graph, precision)
        for name, needed in self._needed(graph).items():
            if name not in precision.declared:
                keeps = needed.type.kind != "fixed" or (precision.picked and needed.type.width <= _WIDEST_EXACT)
                self._types[name] = needed if keeps else Signature.of_range(needed.shape, 0, 1, 0)

    def _needed(self, graph: ModelGraph) -> dict[str, Signature]:
        nexts = {graph.inputs[name]: graph.outputs[output] for output, name in self._options.state.items()}
        return {name: _holding(x.shape, _origins(x, nexts)) for name in self.inputs for x in [graph.inputs[name]]}

    def _retyped(
        self, graph: ModelGraph, precision: Precision, choices: Mapping[str, Choice], tries: dict[str, int]
    ) -> dict[str, Signature]:
        types = dict(self._types)
        for name, needed in self._needed(graph).items():
            x = graph.inputs[name]
            if name not in types or (name not in self._growing and (needed == types[name] or _fits(needed, x))):
                continue
            tries[name] += 1
            is_wide = needed.type.width > (_WIDEST_EXACT if needed.type.fraction > 0 else 64)
            if name in self._growing or is_wide or tries[name] > _TRIES:
                self._growing.add(name)
                type = self._growing_type(graph, precision, name, needed, choices.get(name, Choice()))
                types[name] = Signature(x.shape, type, type.low, type.high)
            else:
                types[name] = needed
        return types

    def _growing_type(
        self, graph: ModelGraph, precision: Precision, name: str, needed: Signature, choice: Choice
    ) -> Type:
        if self._options.precision:
            return feedback_type(parse_type(self._options.precision))
        assert precision.samples
        peak, fraction = self._long_run(graph, precision).peaks[name][-1], graph.inputs[name].type.fraction
        integer = min(ranges.integer_bits(peak, precision.samples) + choice.headroom, _WIDEST)
        if needed.type.fraction > fraction:  # or else nothing is ever rounded
            fraction = _FRACTION + max(1 - exponent(peak), 0) + choice.extra
        return feedback_type(Type(int(np.clip(integer + fraction, 2, _WIDEST)), integer, True))

    def _long_run(self, graph: ModelGraph, precision: Precision) -> "_LongRun":
        if not self._run:
            if not precision.picked:  # a front end keeps no source model while it finds the graph exact
                graph, precision = self._once({})
            assert precision.samples
            self._run = _LongRun(self._open_source, graph, self._options.state, precision.samples)
        return self._run

    def _warn_if_unbounded(self, name: str) -> None:
        peaks = self._run.peaks[name] if self._run else np.zeros(0)
        if len(peaks) > _SOME_FRAMES and peaks[-1] > _STILL_GROWING * peaks[(len(peaks) - 1) // 2] > 0:
            warn(
                f"state {name!r} keeps growing over the {len(peaks):,} frames from which its type, "
                f"{self._types[name].type}, was picked: past that the hardware saturates, and `predict` refuses the "
                "samples; let it leak or clip it in the model, or name its type with `precision` in `ports`"
            )

    def drift(self, graph: ModelGraph, precision: Precision) -> tuple[tuple[Measured, ...], float]:
        return self._long_run(graph, precision).errors(closed(graph, self._options.state))


def _frames_in_a_run(graph: Graph) -> int:
    """As many as numpy runs in a second or two."""
    steps = sum(len(x.op.steps) * x.shape[1] if isinstance(x.op, Scan) else 1 for x in graph.nodes)
    by_size = max(_ELEMENTS_IN_A_RUN // sum(x.size for x in graph.nodes), _FEWEST_FRAMES)
    return min(max(_STEPS_IN_A_RUN // steps, _SOME_FRAMES), by_size, _MOST_FRAMES)


class _LongRun:
    """The source model on consecutive frames: the calibration samples, or one run of each made-up kind."""

    def __init__(
        self,
        open_source: Callable[[ModelGraph], SourceModel],
        opened: ModelGraph,
        pairs: Mapping[str, str],
        samples: Samples,
    ) -> None:
        graph, runs = closed(opened, pairs), len(samples.kinds)
        count = _frames_in_a_run(graph)
        self._frames: Frames = {}
        for name, x in graph.inputs.items():
            values = (
                samples.values(x) if samples.calibration else made_up(name, x, count * runs, samples.counts.get(name))
            )
            is_ours = x.op.picked or getattr(x.op, "quantizer", None)
            self._frames[name] = (values if is_ours else _reals(x, source_codes(x, values))).reshape(-1, runs, *x.shape)
        self._source: SourceModel | None = None
        with suppress(Error):
            befores, self._results = _run_source(source := open_source(opened), graph, self._frames)
            self._source = source
        if not self._source:  # no runtime here can run it, so the graph itself shows how far the state goes
            befores, self._results = self._golden(graph)
        self.peaks: dict[str, Array] = {}
        """For each state, its largest size up to each frame."""
        self.samples: Frames = {}
        """Values of each state, for `Samples`. Made-up ones start with the last frame."""
        for name, each in graph.state.items():
            self.peaks[name] = np.maximum.accumulate(list(map(comparison.largest, self._results[each.output])))
            values = np.nan_to_num(befores[name].astype(np.float64), posinf=0, neginf=0)
            taken = np.linspace(count - 1, 1, samples.count // runs).astype(int)
            self.samples[name] = (values if samples.calibration else values[taken]).reshape(-1, *each.before.shape)

    def _golden(self, graph: ModelGraph) -> tuple[Frames, Frames]:
        opened = graph.opened()

        def step(inputs: Frames) -> Frames:
            codes = golden.run(opened, {name: source_codes(x, inputs[name]) for name, x in opened.inputs.items()})
            return {name: _reals(y, codes[name]) for name, y in opened.outputs.items()}

        return _run_frames(step, graph, self._frames)

    def errors(self, graph: ModelGraph) -> tuple[tuple[Measured, ...], float]:
        """Those of the outputs, and the largest as a share. Behind a step that may flip, the state counts instead."""
        if not (source := self._source):
            return (), 0
        ours, measured = self._golden(graph)[1], {}
        for name in graph.results:
            theirs = self._results[name]
            error, scale = comparison.errors(ours[name], theirs).max(), comparison.scale_of(source, name, theirs)
            measured[name] = Measured(name, float(error), scale, name in source.probabilities)
        steps = {layer.result.node for layer in graph.layers.values() if layer.tensor in source.steps}
        nexts = {each.before: (each.after,) for each in graph.state.values()}
        smooth = {
            name
            for name, y in graph.results.items()
            if steps.isdisjoint(in_order([y], inputs=lambda x: nexts.get(x, x.inputs)))
        }
        counted = graph.outputs.keys() if smooth >= graph.outputs.keys() else smooth
        share = max(
            (measured[name].error / measured[name].scale for name in counted if measured[name].scale), default=0
        )
        return tuple(measured[name] for name in graph.outputs), share

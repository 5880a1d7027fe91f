"""Builds a model, measures it against its source, and builds it again with more bits where the errors start."""

import math
import warnings
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from ...errors import DesignWarning, Error
from ...graph import golden
from ...graph.layers import Measured, ModelGraph, Picks, trace
from ...graph.node import Node, in_order
from ...options import DEFAULT_ACCURACY, Options
from ...types import Array, Shape
from . import comparison
from .comparison import LayerErrors, SourceModel
from .parameters import Given
from .policy import MOST_EXTRA, Choice, Precision
from .samples import Samples, source_codes
from .state import StateTypes

_AIM = 0.5
"""The share of `accuracy` that the samples may use. The rest is for those that were not seen."""
_MOST_ROUNDS, _DRIFT_ROUNDS = 10, 4
_MOST_BITS_AT_ONCE, _HEADROOM_AT_ONCE, _MOST_HEADROOM = 8, 4, 12
_TOP = MOST_EXTRA + 8
"""A layer's own bits may have to make up for those that a large `accuracy` took."""
_PROGRESS = 0.7
"""If the error stays above this share of the last round's, the blame was wrong."""
_BLAMED_SHARE = 0.25
"""Of the error that the worst layer adds."""
_MOST_KINDS_APART = 8
"""The outputs for one kind of sample count as at most so many times smaller than those for another."""
_WIDE_OPERAND = 16
"""Beyond it few samples meet the steep part of a Sigmoid, so its operand is measured too."""


@dataclass(frozen=True)
class _Attempt:
    graph: ModelGraph
    precision: Precision
    choices: Mapping[str, Choice]

    @property
    def samples(self) -> Samples:
        assert self.precision.samples
        return self.precision.samples

    def reals(self, x: Node) -> Array:
        codes = self.samples.codes(x)
        return x.type.values(codes) if x.type.kind == "float" else np.asarray(codes * 2.0**-x.type.fraction)

    def before(self, results: Iterable[Node]) -> set[str]:
        """The layers and inputs on which those depend."""
        return {name for node in in_order(results) for name in node.names}


def pick_types(
    read: Callable[[Precision], ModelGraph],
    open_source: Callable[[ModelGraph], SourceModel],
    options: Options,
    shapes: Mapping[str, Shape],
    calibration: Mapping[str, Array],
    parameters: Mapping[str, Given],
) -> tuple[ModelGraph, Precision]:
    """The graph whose picked types keep each output within `accuracy`, and what gave it its types.

    Its state still passes through ports.
    """
    state = StateTypes(read, open_source, options, partial(Samples, shapes, calibration, parameters))

    def build(choices: Mapping[str, Choice]) -> _Attempt:
        return _Attempt(*state.read(choices), choices)

    first = build({})
    has_picked_port = any(x.op.picked and name not in state.inputs for name, x in first.graph.inputs.items())
    if not (first.precision.picked or (has_picked_port and (options.accuracy or calibration))):
        return replace(first.graph, picks=_picks(first, options, ())), first.precision
    with warnings.catch_warnings(action="ignore", category=DesignWarning):  # the first attempt has given them
        search = _Search(first, build, open_source, options.accuracy or DEFAULT_ACCURACY)
        last = search.run(first)
        last, measured = _without_drift(last, build, state, options) if options.state else (last, search.measured(last))
    return replace(last.graph, picks=_picks(last, options, measured)), last.precision


def _without_drift(
    attempt: _Attempt, build: Callable[[Mapping[str, Choice]], _Attempt], state: StateTypes, options: Options
) -> tuple[_Attempt, tuple[Measured, ...]]:
    """The errors of a frame were small. With more bits for all that feeds the state, so are those of a long run."""
    accuracy = options.accuracy or DEFAULT_ACCURACY
    for rounds_left in reversed(range(_DRIFT_ROUNDS)):
        measured, share = state.drift(attempt.graph, attempt.precision)
        if share <= _AIM * accuracy or _names_types(attempt, options):
            return attempt, measured
        choices, bits = (
            dict(attempt.choices),
            min(math.ceil(math.log2(share / accuracy / _AIM)) + 1, _MOST_BITS_AT_ONCE),
        )
        for name in attempt.before(attempt.graph.outputs.values()):
            old = choices.get(name, Choice())
            choices[name] = replace(old, extra=min(old.extra + bits, _TOP))
        with suppress(Error):  # there is no room for more bits
            attempt = build(choices) if rounds_left else attempt
    if share > accuracy:
        raise Error(
            f"state {', '.join(map(repr, state.inputs))}: errors add up from frame to frame, to {share:.2g} of the "
            f"largest value, and no types were found that keep them within the `accuracy` of {accuracy:g}; "
            "raise it, or name the state's type with `precision` in `ports`"
        )
    return attempt, measured


def _names_types(attempt: _Attempt, options: Options) -> bool:
    has_own_state = not attempt.precision.declared.isdisjoint(options.state.values())
    has_own_port = any(port.precision for port in options.ports.values())
    return bool(options.precision or attempt.precision.named or has_own_port or has_own_state)


def _picks(attempt: _Attempt, options: Options, measured: tuple[Measured, ...]) -> Picks:
    samples, picked = attempt.samples, attempt.precision.picked
    return Picks(
        accuracy=None if _names_types(attempt, options) else options.accuracy or DEFAULT_ACCURACY,
        samples=samples.count if measured or samples.calibration else 0,
        calibration=tuple(np.stack([x.min(0), x.max(0)]).astype(np.float64) for x in samples.calibration.values()),
        counts=tuple(sorted(samples.counts.items())),
        layers=tuple(name for name in attempt.graph.layers if name in picked),
        outputs=measured,
    )


class _Wider:
    """Stands in for a source model that no runtime here can run: the same graph with far more bits."""

    probabilities: Collection[str] = ()
    steps: Collection[str] = ()
    squashed: Collection[str] = ()

    def __init__(self, graph: ModelGraph) -> None:
        self._graph = graph

    def run(self, inputs: Mapping[str, Array], names: Sequence[str]) -> dict[str, Array]:
        graph = self._graph
        codes = {name: source_codes(x, inputs[name]) for name, x in graph.inputs.items()}
        outputs = {name: graph.outputs[name].type.values(y) for name, y in golden.run(graph, codes).items()}
        return {str(graph.layers[name].tensor): values for name, values in trace(graph, codes)} | outputs


class _Search:
    def __init__(
        self,
        first: _Attempt,
        build: Callable[[Mapping[str, Choice]], _Attempt],
        open_source: Callable[[ModelGraph], SourceModel],
        accuracy: float,
    ) -> None:
        self._build, self._accuracy, graph = build, accuracy, first.graph
        # What a named port does to the samples is not ours to mend, so the source gets what such a port carries.
        self._inputs = {
            name: first.samples.values(x) if x.op.picked or getattr(x.op, "quantizer", None) else first.reals(x)
            for name, x in graph.inputs.items()
        }
        self._kinds: list[tuple[Array, dict[str, Array]]] = []
        """For each kind of sample that the source takes: their numbers, and the source's results."""
        with suppress(Error):
            self._ask(open_source(graph), first)
        if not self._kinds:
            wider = build(dict.fromkeys(first.before(graph.outputs.values()), Choice(MOST_EXTRA, _HEADROOM_AT_ONCE)))
            self._ask(_Wider(wider.graph), first)

    def _ask(self, source: SourceModel, first: _Attempt) -> None:
        self._source, built = source, set(first.graph.nodes)
        tensors = {layer.tensor: layer.result for layer in first.graph.layers.values() if layer.result.node in built}
        self._squashed = [name for name in source.squashed if name in tensors and name not in first.graph.outputs]
        for kind in first.samples.kinds:
            with suppress(Error):  # made-up integers may be no valid lengths
                inputs = {name: values[kind] for name, values in self._inputs.items()}
                results = source.run(inputs, [*first.graph.outputs, *self._squashed])
                self._kinds.append((np.arange(first.samples.count)[kind], results))

    def _compared(self, attempt: _Attempt, name: str, ours: Array) -> Iterator[tuple[Array, Array, Array]]:
        """For each kind of sample: their numbers, our values and the source's.

        Made-up samples that saturate are left out. They need not be like real ones, and `predict` would refuse them.
        """
        left_out = np.zeros(attempt.samples.count, bool)
        for saturated in () if attempt.samples.calibration else attempt.samples.saturated.values():
            left_out |= saturated
        for numbers, theirs in self._kinds:
            if (kept := ~left_out[numbers]).any():
                yield numbers[kept], ours[numbers[kept]], theirs[name][kept]

    def measured(self, attempt: _Attempt) -> tuple[Measured, ...]:
        found = []
        for name, x in attempt.graph.outputs.items():
            kinds = list(self._compared(attempt, name, attempt.reals(x)))
            error = max((float(comparison.errors(ours, theirs).max()) for _, ours, theirs in kinds), default=0)
            scale = max((comparison.scale_of(self._source, name, theirs) for *_, theirs in kinds), default=0)
            found.append(Measured(name, error, scale, name in self._source.probabilities))
        return tuple(found)

    def _excess(self, attempt: _Attempt) -> dict[str, Array]:
        """For each output and each squashed operand, every sample's error as a multiple of `accuracy`."""
        graph, found = attempt.graph, defaultdict[str, Array](lambda: np.zeros(attempt.samples.count))
        for name, values in {name: attempt.reals(x) for name, x in graph.outputs.items()}.items():
            kinds = list(self._compared(attempt, name, values))
            scales = [comparison.scale_of(self._source, name, theirs) for *_, theirs in kinds]
            for (numbers, ours, theirs), scale in zip(kinds, scales, strict=True):
                if allowed := self._accuracy * max(scale, max(scales) / _MOST_KINDS_APART):
                    found[name][numbers] = comparison.errors(ours, theirs).max(1) / allowed
        for layer in graph.layers.values():
            if layer.tensor in self._squashed:
                values = layer.result.reals(attempt.samples.codes(layer.result.node))
                for numbers, ours, theirs in self._compared(attempt, layer.tensor, values):
                    found[layer.tensor][numbers] = self._at_steepest(ours, theirs.reshape(ours.shape))
        return found

    def _at_steepest(self, ours: Array, theirs: Array) -> Array:
        """The errors of a squashed operand, as they would show in a sample that meets the function's steep part."""
        theirs = np.nan_to_num(theirs.astype(np.float64), posinf=0, neginf=0)
        low, high = theirs.min(0), theirs.max(0)
        size, spread = np.maximum(-low, high), high - low
        is_missed = (spread > _WIDE_OPERAND) & (size < 2 * spread + _WIDE_OPERAND)
        allowed = np.maximum(2 * self._accuracy, size * comparison.FLOAT32_NOISE)
        return np.asarray((np.abs(ours - theirs) * is_missed / allowed).reshape(len(ours), -1).max(1))

    def run(self, attempt: _Attempt) -> _Attempt:
        best, best_errors, last_worst, culprit = attempt, (math.inf, math.inf), math.inf, ""
        for _ in range(_MOST_ROUNDS):
            far = {name: values for name, values in self._excess(attempt).items() if values.max() > _AIM}
            layers, is_explained = self._trace(attempt, far) if far else ([], True)
            worst_of = {} if is_explained else {name: float(values.max()) for name, values in far.items()}
            worst = max(worst_of.values(), default=0)
            # An output behind a named type is as far as that type makes it, and more bits must earn their place.
            owed = max((worst_of[name] for name in worst_of if self._is_owed(attempt, name)), default=0)
            if not worst or owed < best_errors[0] or (owed == best_errors[0] and worst < _PROGRESS * best_errors[1]):
                best, best_errors = attempt, (owed, worst)
            choices = self._with_headroom(attempt)
            if worst and choices == attempt.choices:
                choices, culprit = self._with_more_bits(attempt, worst_of, layers, worst > _PROGRESS * last_worst)
                last_worst = worst
            if choices == attempt.choices:
                break
            try:
                attempt = self._build(choices)
            except Error:  # there is no room for more bits
                break
        if best_errors[0] > 1:
            saturated = best.samples.saturated if best.samples.calibration else ()
            raise self._refusal(best, next(iter(saturated), culprit), best_errors[0])
        return best

    def _with_headroom(self, attempt: _Attempt) -> dict[str, Choice]:
        """For the layers that saturate on a sample for which the source has real results."""
        is_real, choices = np.zeros(attempt.samples.count, bool), dict(attempt.choices)
        for numbers, theirs in self._kinds:
            finite = [np.isfinite(theirs[name]).reshape(len(numbers), -1).all(1) for name in attempt.graph.outputs]
            is_real[numbers] = np.all(finite, axis=0)
        for name, saturated in attempt.samples.saturated.items():
            if (saturated & is_real).any():
                old = choices.get(name, Choice())
                choices[name] = replace(old, headroom=min(old.headroom + _HEADROOM_AT_ONCE, _MOST_HEADROOM))
        return choices

    def _with_more_bits(
        self, attempt: _Attempt, far: Mapping[str, float], layers: Sequence[LayerErrors], is_stuck: bool
    ) -> tuple[dict[str, Choice], str]:
        """For the layers that add most error, or for all before the far results if that has not helped.

        Gives the layer that adds most, too.
        """
        graph, choices = attempt.graph, defaultdict(Choice, attempt.choices)
        results = {layer.tensor: layer.result.node for layer in graph.layers.values()} | dict(graph.outputs)
        suspects = attempt.before(results[name] for name in far)
        added = {name: share for name, share in self._added(attempt, layers).items() if name in suspects}
        culprit = max(added, key=added.__getitem__, default=next(iter(far)))
        blamed = {name for name, share in added.items() if share >= _BLAMED_SHARE * added[culprit]}
        # What a layer that rounds nothing seems to add, it has only made larger.
        can_gain = attempt.precision.picked | set(graph.inputs)
        is_stuck |= all(name not in can_gain or attempt.choices.get(name, Choice()).extra >= _TOP for name in blamed)
        bits = min(math.ceil(math.log2(max(far.values()) / _AIM) + 0.5) + is_stuck, _MOST_BITS_AT_ONCE)
        for name in suspects if is_stuck else blamed:
            choices[name] = replace(choices[name], extra=min(choices[name].extra + bits, _TOP))
        return dict(choices), culprit

    def _is_owed(self, attempt: _Attempt, name: str) -> bool:
        """Whether it is an output that no named type rounds."""
        x = attempt.graph.outputs.get(name)
        return x is not None and attempt.precision.named.isdisjoint({name, *attempt.before([x])})

    def _trace(self, attempt: _Attempt, far: Mapping[str, Array]) -> tuple[list[LayerErrors], bool]:
        """The layers' errors on the worst samples, and whether steps that flip at a tie are all that is wrong."""
        graph, excess = attempt.graph, np.max(list(far.values()), axis=0)
        taken = np.isin(np.arange(len(excess)), np.concatenate([numbers for numbers, _ in self._kinds]))
        worst = comparison.worst_samples(graph, np.where(taken, excess, -1))[: taken.sum()]
        codes = {name: attempt.samples.codes(x)[worst] for name, x in graph.inputs.items()}
        values = {name: x[worst] for name, x in self._inputs.items()}
        layers = comparison.layer_errors(graph, self._source, values, codes)
        counts, limit = (int((excess > _AIM).sum()), len(excess)), _AIM * self._accuracy
        return layers, comparison.explaining_flips(graph, layers, values, codes, *counts, limit) is not None

    def _added(self, attempt: _Attempt, layers: Sequence[LayerErrors]) -> dict[str, float]:
        """The share of error that each input and layer adds to what it inherits. Errors add as their squares do."""
        graph, own = attempt.graph, defaultdict[Node, dict[str, float]](dict)
        for name, x in graph.inputs.items():
            values = self._inputs[name]
            if x.op.picked and (size := comparison.largest(values)):
                own[x][name] = float(comparison.errors(attempt.reals(x), values).max()) / size
        for layer in layers:
            own[graph.layers[layer.name].result.node][layer.name] = min(layer.share, 1)
        shares: dict[Node, float] = {}
        added: dict[str, float] = {}
        for node in graph.nodes:
            inherited = max((shares[x] for x in node.inputs), default=0)
            shares[node] = max(own[node].values(), default=inherited)
            added |= dict.fromkeys(own[node], math.sqrt(max(shares[node] ** 2 - inherited**2, 0)))
        return added

    def _refusal(self, attempt: _Attempt, culprit: str, excess: float) -> Error:
        samples = "calibration" if attempt.samples.calibration else "made-up"
        remedy = "" if attempt.samples.calibration else "give `calibration` samples, "
        return Error(
            f"layer {culprit!r}: no types were found that keep the outputs within the `accuracy` of "
            f"{self._accuracy:g}; on the {samples} samples their error is {excess * self._accuracy:.2g} of their "
            f"largest value, and starts there; {remedy}raise `accuracy`, or name a `precision` for that layer"
        )

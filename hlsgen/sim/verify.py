"""The check: C simulation against the golden model, bit for bit, and apart from that against the source model."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Protocol

import numpy as np

from .. import limits
from ..errors import Error, MismatchError
from ..graph import golden
from ..permute_config import integers
from ..samples.batch import Batch
from ..samples.encoding import encode_inputs
from ..samples.stimuli import extreme_codes, typical_values
from ..store.contents import Contents
from ..types import Array
from .accuracy import against_source, growing_errors

_ELEMENTS_BY_DEFAULT = 1 << 22


class Firmware(Protocol):
    """A simulator of the C++ or of its Verilog."""

    kind: str
    clocks: dict[str, float] | None

    def run(self, inputs: Mapping[str, Array], encoded: bool = False) -> dict[str, Array]: ...


@dataclass(frozen=True)
class Verification:
    simulator: str
    samples: int
    values: int
    mismatches: int
    first_mismatch: str | None
    input_overflows: int
    """Input values that wrapped or saturated."""
    first_overflow: str | None
    """The first layer whose result wrapped or saturated. Extreme inputs do not count."""
    source: dict[str, Any] | None
    """What `against_source` gives: the errors, or `failure`. None if there is no source model."""
    outputs: Any = field(repr=False)
    """The simulation's results, as `predict` returns them."""
    tolerance: float | None = None
    """The largest error against the source model that passes, if one was given."""
    clocks: dict[str, float] | None = None
    """Counted in the Verilog: docs/how-to/verilog.md lists the keys."""

    @property
    def passed(self) -> bool:
        return not self.mismatches and self._within_tolerance

    @property
    def _within_tolerance(self) -> bool:
        if self.source is None or self.tolerance == np.inf:
            return True
        if "failure" in self.source:
            return False
        return not self.source["far_outputs"] if self.tolerance is None else self.source["max_error"] <= self.tolerance

    def __bool__(self) -> bool:
        return self.passed

    def to_dict(self) -> dict[str, Any]:
        figures = {name: value for name, value in vars(self).items() if name != "outputs"}
        return {"passed": self.passed} | figures | ({"tolerance": "inf"} if self.tolerance == np.inf else {})

    def __str__(self) -> str:
        scope = f"{self.values:,} output values in {self.samples} sample(s), {self.simulator} simulator"
        if self.mismatches:
            lines = [f"FAIL: {self.mismatches:,} mismatches with the golden model ({scope})"]
            lines.append(f"first: {self.first_mismatch}")
        else:
            is_alone = self.tolerance == np.inf
            verdict = "" if not self.passed else "PASS, whatever the source model gives: " if is_alone else "PASS: "
            subject = "the Verilog, with and without stalls," if self.clocks else "C simulation"
            lines = [f"{verdict}{subject} equals the golden model bit for bit ({scope})"]
            if distance := self._distance():
                lines.insert(0, distance)
        if self.clocks:
            lines.append(
                "clocks: {first_beat_cycles:,} to the first output, a latency of {latency_cycles:,} to the frame's "
                "last, and {cycles_per_call:,} in all for a call alone; "
                "{cycles_per_frame:,} per frame as calls follow each other".format(**self.clocks)
            )
        lines.append(f"input values that wrapped or saturated: {self.input_overflows:,}")
        if self.first_overflow is not None and (self.source or {}).get("max_error") == 0:
            lines.append(f"first layer that overflows: {self.first_overflow!r}, with the source model's results")
        elif self.first_overflow is not None:
            lines.append(
                f"first layer that overflows: {self.first_overflow!r}; "
                "widen its `precision`, or give `calibration` samples"
            )
        if self.source and "failure" in self.source:
            lines.append(f"the source model was not compared, as {self.source['failure']}")
        elif self.source:
            where = f" in {self.source['framework']}" if "framework" in self.source else ""
            lines.append(
                "against the source model{where}, on {samples} sample(s): largest error {max_error:.3g} for outputs up "
                "to {largest_output:.3g}; {share_close:.2%} are within 0.1% of that".format(**self.source, where=where)
            )
            lines += _remarks(self.source)
            if growing := growing_errors(self.source["layers"]):
                lines.append(f"where the error starts and grows, on sample {self.source['worst_sample']}:")
                row = "  {name!r}: {max_error:.3g} for values up to {largest_output:.3g}"
                lines += [row.format(**layer) for layer in growing]
        return "\n".join(lines)

    def _distance(self) -> str | None:
        """The line for a design that is too far from the source model."""
        source = self.source or {}
        if self._within_tolerance:
            return None
        if "failure" in source:
            return "FAIL: the source model was not compared; a tolerance of inf checks against the golden model alone"
        if self.tolerance is None:
            verdict = (
                f"FAIL: more than {100 * source['limit']:g}% from the source model in {source['far_outputs'][0]!r}"
            )
        else:
            verdict = f"FAIL: further than the tolerance of {self.tolerance:g} from the source model"
        growing = growing_errors(source["layers"])
        if self.input_overflows:
            remedy = "inputs overflow, so give `calibration` samples, or widen their ports' `precision`"
        elif self.first_overflow is not None:
            remedy = f"layer {self.first_overflow!r} overflows, so give `calibration` samples, or widen `precision`"
        elif growing and growing[0]["is_step"]:
            remedy = (
                f"it starts at the step {growing[0]['name']!r}, where values lie at or near a tie between two levels, "
                "so widen the `precision` of float inputs and layers before it, or change a quantizer's scale by 0.1%"
            )
        elif growing:
            remedy = (
                f"it starts at layer {growing[0]['name']!r}, "
                "so give `calibration` samples such as these, or widen `precision` there and before it"
            )
        else:
            remedy = "give `calibration` samples such as these, or widen `precision`, for the model or for the ports"
        return f"{verdict}, with errors up to {source['max_error']:.3g}; {remedy}"


def _remarks(source: Mapping[str, Any]) -> list[str]:
    lines = [
        f"step {flip['layer']!r} flips at a tie, by "
        + ("float32's own rounding in the source" if flip["by_float32"] else "a rounding that is within the limit")
        + "; the errors that follow from that do not count"
        for flip in source["flips"]
    ]
    row = "output {name!r}{index} stays {value:.6g}, while the source's goes from {low:.3g} to {high:.3g}"
    return lines + [
        row.format(**each) + (f"; so do {each['count'] - 1:,} more of its values" if each["count"] > 1 else "")
        for each in source["constant_outputs"]
    ]


def verify(
    contents: Contents, simulator: Firmware, data: Any, samples: int | None, seed: int, tolerance: Any
) -> Verification:
    graph = contents.graph
    if tolerance is not None and not (isinstance(tolerance, Real) and float(tolerance) >= 0):
        raise Error(f"the tolerance must be a number of at least 0, not {tolerance!r}")
    if tolerance is not None and not contents.source_file:
        raise Error("a tolerance is for the error against the source model, and this project has none; leave it out")
    if min(integers("samples and seed", [0 if samples is None else samples - 1, seed])) < 0:
        raise Error("the number of samples must be at least 1, and the seed at least 0")
    if data is None:
        count = samples or int(np.clip(_ELEMENTS_BY_DEFAULT // sum(node.size for node in graph.nodes), 2, 16))
        size = max(x.size for x in (*graph.inputs.values(), *graph.outputs.values()))
        limits.check("the samples' size", count * size, 2 * limits.TENSOR_ELEMENTS, "ask for fewer")
        rng = np.random.default_rng(seed)
        batch = Batch(typical_values(graph, count - count // 2, rng, contents.manifest.typical), "stacked")
        extremes = extreme_codes(graph, count // 2, rng)
    else:
        batch = contents.batch(data)
        batch = Batch({name: values[:samples] for name, values in batch.arrays.items()}, batch.form)
        extremes = extreme_codes(graph, 0, np.random.default_rng(seed))
        if not len(batch):
            raise Error("the data holds no samples")
    codes, input_overflows = encode_inputs(graph, batch.arrays)
    got = simulator.run({name: np.concatenate([codes[name], extremes[name]]) for name in codes}, encoded=True)
    overflows, state = Counter[str](), dict[str, Array]()
    parts = golden.run(graph, codes, overflows, state=state), golden.run(graph, extremes, state=state)
    mismatches, first = 0, None
    for name, node in graph.outputs.items():
        expected, bits = node.type.values(np.concatenate([part[name] for part in parts])), f"u{got[name].itemsize}"
        wrong = got[name].view(bits) != expected.view(bits)
        mismatches += int(np.count_nonzero(wrong))
        if wrong.any() and not first:
            at = np.unravel_index(wrong.argmax(), wrong.shape)
            first = (
                f"{name!r}{list(map(int, at[1:]))} of sample {at[0]} is {got[name][at]}, and should be {expected[at]}"
            )
    result = Verification(
        simulator=simulator.kind,
        clocks=simulator.clocks,
        samples=len(next(iter(got.values()))),
        values=sum(values.size for values in got.values()),
        mismatches=mismatches,
        first_mismatch=first,
        input_overflows=input_overflows,
        first_overflow=next((name for name, count in overflows.items() if count), None),
        source=against_source(contents, batch, got, is_seeded=data is None) if contents.source_file else None,
        outputs=batch.returned(got),
        tolerance=None if tolerance is None else float(tolerance),
    )
    if not result.passed:
        raise MismatchError(result)
    return result

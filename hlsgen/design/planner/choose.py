"""Kernels compete: each plan is scored with the conversions that it needs on both sides."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import TypeVar

from ...errors import unknown
from ...graph.node import Node
from ...graph.permute import Permute
from ..kernels import kernels_for
from ..kernels.epilogue.elementwise import Elementwise
from ..model.fabric import Fabric
from ..model.kernel import Kernel, Plan
from ..model.parts import Memory, Part, bits_in, multipliers_in, resources_of
from ..model.setting import Setting
from ..tradeoffs import LATENCY_CLOCKS, LATENCY_SHARE, RATE_FOR_LOGIC, RATE_FOR_STORAGE, SMALL_TENSOR, WIDEST_OVER_PORTS
from .conversion import Conversion, conversion
from .transposes import transpose_plans

FORCEABLE = {"swap": {"swap"}, "reorder": {"reorder"}, "shuffle": {"shuffle"}, "copy": {"shuffle", "wire"}}
"""The kernels that each value of the option `kernel` allows."""
_Way = TypeVar("_Way")


@dataclass(frozen=True)
class Job:
    """A unit's tensors, and the design's clocks a frame."""

    operands: Sequence[Node]
    result: Node
    budget: int
    feeds_port: bool
    minds_latency: bool = True


@dataclass(frozen=True)
class Score:
    plan: Plan
    clocks: int
    latency: float
    storage: int
    lanes: int
    area: int
    is_ideal: bool
    """Whether it fits its neighbours, and no other plan could do much better."""

    def excess_storage(self, goal: int | None) -> int:
        return max(self.storage - goal, 0) if goal else 0


def score(plan: Plan, job: Job, setting: Setting) -> Score:
    before = [
        conversion(x, offered, taken, job.budget, setting.target)
        for x, offered, taken in zip(job.operands, setting.offered, plan.inputs, strict=False)
    ]
    after = Conversion()
    if setting.wanted:
        after = conversion(job.result, plan.output, setting.wanted, job.budget, setting.target, job.feeds_port)
    arriving = max([*(each.trips for each in before), *(layout.beats for layout in plan.inputs)], default=0)
    leaving = max(after.trips, plan.output.beats)
    clocks = max(arriving, leaving, *(kernel.trips for kernel in plan.kernels))
    parts = [part for each in (*before, after) for part in each.parts()]
    parts += _own_parts(plan, job) + _burst_fifos(plan, job, arriving, leaving)
    storage = bits_in(parts, "ram", "registers")
    is_small = storage <= (plan.storage_goal or storage) and not multipliers_in(parts)
    fits = all(each.is_free for each in (*before, after)) and (setting.wanted or not plan.output.is_padded)
    # Whoever reads a padded stream will probably need a gearbox.
    later = plan.output.lanes * job.result.type.width if plan.output.is_padded and not setting.wanted else 0
    return Score(
        plan=plan,
        clocks=clocks,
        latency=max(clocks, sum(kernel.wait for kernel in plan.kernels) * arriving + leaving),
        storage=storage,
        lanes=max(layout.lanes for layout in (*plan.inputs, plan.output)),
        area=resources_of(parts, setting.target.fabric).area + later,
        is_ideal=bool(fits) and clocks <= RATE_FOR_LOGIC * job.budget and is_small,
    )


def _own_parts(plan: Plan, job: Job) -> list[Part]:
    parts: list[Part] = []
    for kernel in plan.kernels:
        parts += kernel.epilogue.parts() if isinstance(kernel, Elementwise) else kernel.parts()
    parts += [Memory("ram", 2, kernel.output.lanes * job.result.type.width) for kernel in plan.kernels[:-1]]
    return parts


def _burst_fifos(plan: Plan, job: Job, arriving: int, leaving: int) -> list[Part]:
    """A burst that a slower neighbour cannot follow needs a FIFO, unless the kernel has time to wait for it."""
    parts: list[Part] = []
    for kernel in plan.kernels:
        slack = max(job.budget - kernel.trips, 0)
        sides = (*kernel.inputs[:1], kernel.output)
        for burst, beats, neighbour in zip(kernel.bursts, sides, (arriving, leaving), strict=False):
            if (depth := int(burst * (1 - (beats.number + slack) / max(neighbour, 1)))) > 0:
                parts.append(Memory("ram", depth, beats.lanes * job.result.type.width))
    return parts


def cheapest(ways: Sequence[_Way], kernels_of: Callable[[_Way], Iterable[Kernel]], fabric: Fabric) -> _Way:
    """For kernels that no neighbour constrains."""

    def area(way: _Way) -> int:
        return resources_of((part for kernel in kernels_of(way) for part in kernel.parts()), fabric).area

    return ways[0] if len(ways) == 1 else min(ways, key=area)


def scores_until_ideal(plans: Iterable[Plan], job: Job, setting: Setting) -> list[Score]:
    scores = []
    for plan in plans:
        scores.append(score(plan, job, setting))
        if scores[-1].is_ideal:
            break
    return scores


def all_scores(job: Job, setting: Setting, forced: str | None = None) -> list[Score]:
    """Of the plans for a node that needs a kernel, or of those that use only the `forced` one."""
    if forced and forced not in FORCEABLE:
        raise unknown("kernel", forced, FORCEABLE)

    def scored(plans: Iterable[Plan]) -> list[Score]:
        allowed = (plan for plan in plans if not forced or _uses_only(plan, FORCEABLE[forced]))
        return scores_until_ideal(allowed, job, setting)

    node = job.result
    scores = scored(transpose_plans(node, setting)) if isinstance(node.op, Permute) else []
    for kernel in kernels_for(node.op):
        if forced or not (kernel.is_last_resort and _is_good_enough(scores, job, setting)):
            scores += scored(kernel.plans(node, setting))
    return scores


def _uses_only(plan: Plan, kernels: set[str]) -> bool:
    """Wiring around the kernel does not count."""
    used = {kernel.name for kernel in plan.kernels}
    return (used - {"wire"} or used) <= kernels


def _is_good_enough(scores: Sequence[Score], job: Job, setting: Setting) -> bool:
    """Whether a kernel that works from tables need not be asked.

    For a small tensor it may be the cheapest, but a slice that gearboxes do at the full rate should take no RAM.
    """
    narrow = [each for each in scores if each.lanes <= _widest(setting)]
    if job.result.size <= SMALL_TENSOR:
        slices = [each for each in narrow if not each.plan.kernels and each.clocks <= RATE_FOR_LOGIC * job.budget]
        return bool(slices) or any(each.is_ideal for each in scores)
    goal = _storage_goal(scores)
    return any(each.clocks <= RATE_FOR_STORAGE * job.budget and not each.excess_storage(goal) for each in narrow)


def _storage_goal(scores: Sequence[Score]) -> int | None:
    """The least that any kernel knows the job to need holds for all of them."""
    return min((each.plan.storage_goal for each in scores if each.plan.storage_goal), default=None)


def _widest(setting: Setting) -> int:
    """An operand that is wider already may stay so."""
    return max([WIDEST_OVER_PORTS * setting.port_lanes, *(layout.lanes for layout in setting.offered)])


def best(scores: Sequence[Score], job: Job, setting: Setting) -> Plan:
    """By rate, width, storage and latency, each as far as it misses its goal, and then by area."""
    storage_goal = _storage_goal(scores)

    def goals(each: Score) -> tuple[float, ...]:
        needed, wanted = (max(each.clocks, rate * job.budget) for rate in (RATE_FOR_STORAGE, RATE_FOR_LOGIC))
        return needed, max(each.lanes, _widest(setting)), each.excess_storage(storage_goal), wanted

    nearest = min(map(goals, scores))
    good = [each for each in scores if goals(each) == nearest]
    if job.minds_latency:
        latest = min(each.latency for each in good) + LATENCY_SHARE * job.budget + LATENCY_CLOCKS
        good = [each for each in good if each.latency <= latest]
    return min(good, key=lambda each: each.area).plan

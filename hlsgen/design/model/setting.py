"""What a kernel is told of its surroundings when it is asked for plans."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

from ...options import Multiplier
from ...types import Type
from ..numbers import ceil_div, ceil_power_of_two, divisors
from ..tradeoffs import BLOCKS_IN_A_RING, BLOCKS_IN_PLACE, GEARBOX_SLACK, SPARE_BEATS
from .layout import Layout
from .target import Target


@dataclass(frozen=True)
class Setting:
    target: Target
    offered: tuple[Layout, ...]
    """How the operands arrive. Empty for a kernel that sets the pace, as those are planned first."""
    wanted: Layout | None
    """How the result's reader takes it, if that is known."""
    cycles: int
    """The clocks that a frame may take."""
    port_lanes: int
    most_lanes: int
    """What the target's word and the layer's `lanes` allow."""
    frames: int | None
    """In a call. None in a free-running design."""
    lanes_option: int | None = None
    reuse_factor: int | None = None
    target_cycles: int | None = None
    simd: int | None = None
    pe: int | None = None
    multiplier: Multiplier | None = None

    @property
    def neighbours(self) -> list[int]:
        """The lanes around the kernel, the first operand's first."""
        layouts = [*self.offered, self.wanted] if self.wanted else self.offered
        return list(dict.fromkeys(layout.lanes for layout in layouts))

    def storage_goal(self, block_size: int, type: Type, in_place: bool = False) -> int:
        """In bits, for moving elements within blocks of that size."""
        blocks = BLOCKS_IN_PLACE if in_place else BLOCKS_IN_A_RING
        return int(blocks * block_size + SPARE_BEATS * self.port_lanes) * type.width

    def units_per_beat(self, length: int, rows: int, unit: int = 1, also: Iterable[int] = ()) -> list[int]:
        """The numbers of units worth trying in a beat, for `rows` rows a frame of `length` units of `unit` lanes.

        Those that match a neighbour, or the lanes in `also`, come first. Then come the fewest that keep the
        rate with the rows padded, and some more that divide better.
        """
        matching = [lanes // unit for lanes in (*self.neighbours, *also) if lanes % unit == 0]
        beats = max(self.cycles // rows, 1)
        fewest = ceil_div(length, beats)
        evenly = next(divisor for divisor in divisors(length) if divisor >= fewest)
        with_slack = ceil_div(length, max(beats - max(int(GEARBOX_SLACK * beats), 1), 1))
        wider = [ceil_div(times * lanes, unit) for lanes in self.neighbours for times in (1, 2)]
        others = [min(units, length) for units in (evenly, fewest, with_slack, ceil_power_of_two(fewest), *wider)]
        most = self.most_lanes // unit
        return [units for units in dict.fromkeys(min(units, most) for units in (*matching, *others)) if units]

"""From the layout in which a tensor arrives to the one in which it is wanted."""

from __future__ import annotations

from dataclasses import dataclass

from ...graph.node import Node
from ..kernels.move.repack import Repack
from ..model.layout import Layout
from ..model.parts import Memory, Part
from ..model.target import Target
from ..tradeoffs import RATE_FOR_ONE_GEARBOX


@dataclass(frozen=True)
class Conversion:
    """With no gearbox, the beats are at most gathered or split, which a kernel's outlet does."""

    gearboxes: tuple[Repack, ...] = ()
    trips: int = 0
    regrouped_bits: int = 0

    @property
    def is_free(self) -> bool:
        return not self.trips

    def parts(self) -> list[Part]:
        fifos = [Memory("ram", 2, each.output.lanes * each.type.width) for each in self.gearboxes]
        if len(self.gearboxes) > 1:  # between them waits what arrives while one of them only pads or drops
            first, second = self.gearboxes
            empty = first.source.empty_beats + second.result.empty_beats
            fifos.append(Memory("ram", empty, first.output.lanes * first.type.width))
        own = [part for each in self.gearboxes for part in each.parts()]
        return [*own, *fifos, Memory("registers", 1, self.regrouped_bits)]


def conversion(
    x: Node, source: Layout, wanted: Layout, cycles: int, target: Target, clears: bool = False
) -> Conversion:
    """Within `cycles` clocks a frame if it can be. With `clears`, spare lanes are zero, as an output port's must be."""
    narrow, wide = sorted((source.lanes, wanted.lanes))
    if source.spans == wanted.spans and wide % narrow == 0 and not (clears and wanted.is_padded):
        return Conversion((), max(source.beats, wanted.beats), wide * x.type.width) if wide > narrow else Conversion()
    fill = 0 if clears else x.low
    direct = Repack.between(source, wanted, x.type, fill)
    if direct.trips <= RATE_FOR_ONE_GEARBOX * max(cycles, source.beats, wanted.beats):
        return Conversion((direct,), direct.trips)
    # One gearbox loses the clocks in which only one of its sides moves. Into full, wide beats it loses none,
    # or one at the end of a frame, which a lane more may save.
    ways = []
    for lanes in (wide, wide + 1) if wide < target.most_lanes(x.type) else (wide,):
        dense = Layout.dense(source.elements, lanes)
        steps = Repack.between(source, dense, x.type, x.low), Repack.between(dense, wanted, x.type, fill)
        ways.append(Conversion(steps, max(step.trips for step in steps)))
    return min(ways, key=lambda way: max(way.trips, cycles, source.beats, wanted.beats))

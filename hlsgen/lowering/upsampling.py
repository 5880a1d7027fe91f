"""Transposed convolutions and linear interpolation, as convolutions, copies and elementwise steps."""

from collections import defaultdict
from dataclasses import dataclass
from itertools import product

import numpy as np

from ..errors import Error
from ..graph.copy import broadcast_to, concatenate, remap
from ..graph.elementwise import binary, clip_codes, constant, require_fixed, round_to
from ..graph.network import WeightKey, Window, convolve
from ..graph.node import Node, check_shape
from ..graph.permute import reshape, transpose
from ..types import Array, Shape

_WEIGHT_BITS = 16
_EXTRA_FRACTION = 4
_MOST_SPARE = 3


@dataclass(frozen=True)
class Spread:
    """One axis of a transposed convolution: tap k of pixel i goes to place i * stride + k * dilation - cropped."""

    stride: int
    dilation: int
    cropped: int
    size: int
    """Of the result."""

    @property
    def cells(self) -> range:
        """A cell is `stride` places, one of each phase. These are the cells that the result touches."""
        return range(self.cropped // self.stride, (self.cropped + self.size - 1) // self.stride + 1)

    def phases(self, taps: int, pixels: int) -> dict[range, dict[int, list[int]]]:
        """For the pixels that a cell sees, counted from its own: the phases that see just those, and their taps."""
        by_phase: dict[int, dict[int, int]] = defaultdict(dict)
        for tap in reversed(range(taps)):
            back, phase = divmod(tap * self.dilation, self.stride)
            if back <= self.cells[-1] and self.cells[0] - back < pixels:
                by_phase[phase][-back] = tap
        found: dict[range, dict[int, list[int]]] = defaultdict(dict)
        for phase, seen in sorted(by_phase.items()):
            first, *others = seen
            found[range(first, max(seen) + 1, others[0] - first if others else 1)][phase] = list(seen.values())
        return found


def convolve_transposed(x: Node, weights: Array, key: WeightKey, groups: int, spreads: tuple[Spread, Spread]) -> Node:
    """Of a channels-last image. The weights are ordered by output, input of the group, row and column.

    Phases that see the same pixels share a convolution. No weight meets the zeros between the input's pixels.
    """
    down, across = spreads
    check_shape((x.shape[0], down.size, across.size, len(weights)))
    parts, order = [], []
    by_axis = [spreads[axis].phases(weights.shape[axis + 2], x.shape[axis + 1]).items() for axis in (0, 1)]
    for (rows, row_phases), (columns, column_phases) in product(*by_axis):
        kernels = [weights[:, :, ys][..., xs] for ys, xs in product(row_phases.values(), column_phases.values())]
        parts.append(_phases(x, np.stack(kernels), key, groups, (rows, columns), spreads))
        order += [row * across.stride + column for row, column in product(row_phases, column_phases)]
    if not parts:
        raise Error("its pads crop away all that the input reaches; make them smaller")
    places = np.full(down.stride * across.stride, -1)
    places[order] = np.arange(len(order))
    cells = remap(concatenate(parts, 3), {3: places}, 0)
    cells = reshape(cells, (*cells.shape[:3], down.stride, across.stride, -1))
    image = reshape(transpose(cells, (0, 1, 3, 2, 4, 5)), (x.shape[0], len(down.cells) * down.stride, -1, len(weights)))
    return remap(
        image, {axis: each.cropped % each.stride + np.arange(each.size) for axis, each in enumerate(spreads, 1)}
    )


def _phases(
    x: Node, kernels: Array, key: WeightKey, groups: int, seen: tuple[range, range], spreads: tuple[Spread, Spread]
) -> Node:
    """One convolution for several phases, as (N, rows of cells, columns of cells, phases, channels)."""
    before, after = [], []
    for axis, (offsets, spread) in enumerate(zip(seen, spreads, strict=True), 1):
        first, end, size = spread.cells[0] + offsets[0], spread.cells[-1] + offsets[-1] + 1, x.shape[axis]
        x = remap(x, {axis: np.arange(max(first, 0), min(end, size))})
        before.append(max(-first, 0))
        after.append(max(end - size, 0))
    count, outputs, *rest = kernels.shape
    window = Window(tuple(map(len, seen)), (1, 1), tuple(each.step for each in seen), tuple(before), tuple(after))
    by_group = kernels.reshape(count, groups, -1, *rest).swapaxes(0, 1).reshape(-1, *rest)
    y = convolve(x, by_group, key, groups, window)
    cells: Shape = y.shape[:3]
    return reshape(transpose(reshape(y, (*cells, groups, count, -1)), (0, 1, 2, 4, 3, 5)), (*cells, count, outputs))


def interpolate(x: Node, places: dict[int, Array], fraction: int) -> Node:
    """For some axes, the real places along them at which x is read. It keeps at least `fraction` fractional bits."""
    require_fixed(x, "a linear interpolation")
    fraction, ends = max(x.type.fraction + _EXTRA_FRACTION, fraction), (x.low, x.high, x.type.fraction)
    # What shrinks goes first, so that the later axes have less to do.
    for axis in sorted(places, key=lambda axis: (min(len(places[axis]) / x.shape[axis], 1), axis)):
        take = _take if axis == x.rank - 1 else _take_in_passing
        at = np.clip(places[axis].astype(np.float64), 0, x.shape[axis] - 1)
        below = np.floor(at).astype(np.int64)
        shares = np.rint((at - below) * 2**_WEIGHT_BITS).astype(np.int64)
        first = take(x, axis, below)
        if shares.any():
            rise = binary("subtract", take(x, axis, np.minimum(below + 1, x.shape[axis] - 1)), first)
            weights = constant(shares.reshape(-1, *(1,) * (x.rank - 1 - axis)), _WEIGHT_BITS, first.shape)
            first = clip_codes(binary("add", first, round_to(binary("multiply", rise, weights), fraction)), *ends)
        x = first
    return x


def _take(x: Node, axis: int, indices: Array) -> Node:
    return remap(x, {axis: indices})


def _take_in_passing(x: Node, axis: int, indices: Array) -> Node:
    """For indices that never fall. A stream then holds one row, where any other order would take all of them.

    Each row is repeated as often as any is, and the spare ones are dropped.
    """
    most = int(np.bincount(indices).max())
    if most == 1 or most * x.shape[axis] > _MOST_SPARE * len(indices):
        return _take(x, axis, indices)
    turns = np.arange(len(indices)) - np.searchsorted(indices, indices)
    before, after = x.shape[: axis + 1], x.shape[axis + 1 :]
    repeated = broadcast_to(reshape(x, (*before, 1, *after)), (*before, most, *after))
    return _take(reshape(repeated, (*before[:-1], -1, *after)), axis, indices * most + turns)

"""Copies: one index map per axis and source, and a fill value."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..errors import Error, unknown
from ..permute_config import integers
from ..quantize import to_codes
from ..types import Array, Shape, Type
from .elementwise import common_type
from .node import Node, Op, Signature, apply, axes_of, axis_of, check_shape
from .permute import moveaxis, reshape
from .record import Record

PAD_MODES = ("constant", "edge", "reflect", "symmetric", "wrap")
Maps = tuple[Array, ...]


@dataclass(frozen=True, eq=False)
class Copy(Op):
    """`maps[s][a][i]` is the index along axis a of source s that output index i takes, or -1.

    An element comes from the last source that has an index for it on every axis, or else is `fill`.
    """

    maps: tuple[Maps, ...]
    fill: int | None = None

    stored = Record("Copy", "maps", "fill")

    def infer(self, *inputs: Node) -> Signature:
        bounds = [bound for x in inputs for bound in (x.low, x.high)] + ([] if self.fill is None else [self.fill])
        return Signature(tuple(map(len, self.maps[0])), inputs[0].type, min(bounds), max(bounds))

    def evaluate(self, node: Node, *codes: Array) -> Array:
        result = np.full((len(codes[0]), *node.shape), self.fill or 0, node.type.code_dtype)
        for values, maps in zip(codes, self.maps, strict=True):
            for axis, indices in enumerate(maps):
                if is_flip(indices, values.shape[axis + 1]):
                    values = np.flip(values, axis + 1)
                elif not is_identity(indices, values.shape[axis + 1]):
                    values = values.take(indices[indices >= 0], axis + 1)
            present = [indices >= 0 for indices in maps]
            runs = [slice(own.argmax(), own.argmax() + np.count_nonzero(own)) for own in present]
            if all(own[run].all() for own, run in zip(present, runs, strict=True)):
                result[:, *runs] = values
            else:
                result[np.ix_(np.arange(len(result)), *present)] = values
        return result

    def follow_axis(self, node: Node, operand: int, axis: int) -> int | None:
        return axis if is_identity(self.maps[operand][axis], 1) else None

    def transposed(self, order: Shape) -> Copy:
        return Copy(tuple(tuple(maps[axis] for axis in order) for maps in self.maps), self.fill)


def is_identity(indices: Array, size: int) -> bool:
    return len(indices) == size and indices[0] == 0 and indices[-1] == size - 1 and is_rising(indices)


def is_flip(indices: Array, size: int) -> bool:
    return is_identity(indices[::-1], size)


def is_rising(indices: Array) -> bool:
    return bool((indices[1:] > indices[:-1]).all())


def _maps(x: Node, changed: Mapping[int, Array]) -> Maps:
    return tuple(
        np.asarray(changed[axis], np.int32) if axis in changed else np.arange(size, dtype=np.int32)
        for axis, size in enumerate(x.shape)
    )


def remap(x: Node, changed: Mapping[int, Array], fill: int | None = None) -> Node:
    """`x` with new index maps on some axes. Where a map says -1, the element has the code `fill`."""
    maps = _maps(x, changed)
    if all(map(is_identity, maps, x.shape)):
        return x
    return apply(Copy((maps,), fill if any((indices < 0).any() for indices in maps) else None), x)


def in_range(indices: Any, size: int) -> Array:
    found = np.asarray(indices)
    if found.size and found.dtype.kind not in "iu":
        raise Error(f"indices must be whole numbers, not {indices!r:.60}")
    outside = found[(found < -size) | (found >= size)]
    if outside.size:
        raise Error(f"index {outside[0]} is out of range for an axis of size {size}")
    return found.astype(np.int64) % size


def take(x: Node, indices: Any, axis: int | None = None) -> Node:
    x, at = (reshape(x, -1), 0) if axis is None else (x, axis_of(axis, x.rank))
    found = in_range(indices, x.shape[at])
    return reshape(remap(x, {at: found.ravel()}), x.shape[:at] + found.shape + x.shape[at + 1 :])


def index(x: Node, key: Any) -> Node:
    """numpy's indexing: integers, slices, None, an ellipsis, and at most one list of indices."""
    items = list(key) if isinstance(key, tuple) else [key]
    named = sum(item is not None and item is not Ellipsis for item in items)
    gaps = [at for at, item in enumerate(items) if item is Ellipsis] or [len(items)]
    lists = [at for at, item in enumerate(items) if np.ndim(item) > 0]
    if named > x.rank or len(gaps) > 1 or len(lists) > 1 or any(np.ndim(items[at]) > 1 for at in lists):
        raise Error(f"index {key!r} does not fit shape {x.shape}; give one entry an axis, and one flat list at most")
    fancy = [at for at, item in enumerate(items) if not (item is None or item is Ellipsis or isinstance(item, slice))]
    list_goes_first = lists and fancy[-1] - fancy[0] >= len(fancy)
    items[gaps[0] : gaps[0] + 1] = [slice(None)] * (x.rank - named)
    maps: dict[int, Array] = {}
    shape: list[int] = []
    list_axis = 0
    for item in items:
        if item is None:
            shape.append(1)
            continue
        size = x.shape[len(maps)]
        found = _sliced(item, size) if isinstance(item, slice) else in_range(item, size)
        maps[len(maps)] = found.ravel()
        list_axis = len(shape) if found.ndim and not isinstance(item, slice) else list_axis
        shape += found.shape
    result = reshape(remap(x, maps), shape)
    return moveaxis(result, list_axis, 0) if list_goes_first else result


def _sliced(item: slice, size: int) -> Array:
    try:
        return np.arange(*item.indices(size), dtype=np.int32)
    except (TypeError, ValueError) as error:
        raise Error(f"cannot use {item}: {error}") from None


def flip(x: Node, axis: Iterable[int] | int | None = None) -> Node:
    axes = range(x.rank) if axis is None else axes_of(axis, x.rank)
    return remap(x, {at: _sliced(slice(None, None, -1), x.shape[at]) for at in axes})


def roll(x: Node, shift: Iterable[int] | int, axis: Iterable[int] | int | None = None) -> Node:
    if axis is None:
        return reshape(roll(reshape(x, -1), shift, 0), x.shape)
    axes, shifts = axes_of(axis, x.rank), integers("shift", shift)
    if len(shifts) not in (1, len(axes)):
        raise Error(f"shift {shifts} does not fit axes {axes}; give one for all, or one for each")
    return remap(x, {at: np.roll(np.arange(x.shape[at]), by) for at, by in zip(axes, shifts * len(axes), strict=False)})


def repeat(x: Node, repeats: int, axis: int | None = None) -> Node:
    x, at = (reshape(x, -1), 0) if axis is None else (x, axis_of(axis, x.rank))
    (count,) = integers("repeats", [repeats])
    check_shape([size * count if other == at else size for other, size in enumerate(x.shape)])
    return remap(x, {at: np.arange(x.shape[at]).repeat(count)})


def _wrapped(x: Node, shape: Sequence[int]) -> Node:
    check_shape(shape)
    x = reshape(x, (1,) * (len(shape) - x.rank) + x.shape)
    return remap(x, {axis: np.arange(size) % x.shape[axis] for axis, size in enumerate(shape)})


def tile(x: Node, reps: Iterable[int] | int) -> Node:
    counts = integers("reps", reps)
    rank = max(x.rank, len(counts))
    sizes, counts = ((1,) * (rank - len(values)) + values for values in (x.shape, counts))
    return _wrapped(x, [size * count for size, count in zip(sizes, counts, strict=True)])


def joint_shape(*shapes: Sequence[int]) -> Shape:
    try:
        return np.broadcast_shapes(*map(tuple, shapes))
    except ValueError:
        raise Error(f"shapes {' and '.join(str(tuple(shape)) for shape in shapes)} do not broadcast") from None


def broadcast_to(x: Node, shape: Iterable[int] | int) -> Node:
    sizes = integers("shape", shape)
    check_shape(sizes)
    if joint_shape(x.shape, sizes) != sizes:
        raise Error(f"shape {x.shape} does not broadcast to {sizes}")
    return _wrapped(x, sizes)


def _pad_widths(x: Node, pad_width: Any) -> list[Shape]:
    try:
        widths = [integers("pad widths", pair) for pair in np.broadcast_to(pad_width, (x.rank, 2))]
    except ValueError:
        raise Error(f"pad widths {pad_width!r} do not fit rank {x.rank}; give (before, after) for each axis") from None
    check_shape([size + before + after for size, (before, after) in zip(x.shape, widths, strict=True)])
    return widths


def pad(x: Node, pad_width: Any, mode: str = "constant", constant_values: float = 0) -> Node:
    """numpy's pad. A negative width crops first."""
    if mode not in PAD_MODES:
        raise unknown("pad mode", mode, PAD_MODES)
    if mode == "constant":
        return pad_with_code(x, pad_width, _pad_code(constant_values, x.type))
    maps = {}
    for axis, (before, after) in enumerate(_pad_widths(x, pad_width)):
        kept = np.arange(max(-before, 0), x.shape[axis] + min(after, 0))
        check_shape(kept.shape)
        maps[axis] = np.pad(kept, (max(before, 0), max(after, 0)), mode)  # type: ignore[call-overload]
    return remap(x, maps)


def _pad_code(value: float, type: Type) -> int:
    if np.size(value) != 1:
        raise Error(f"the pad value must be one number, not {value!r:.60}")
    values = np.reshape(value, 1)
    if type.kind == "fixed" and values.dtype.kind == "f" and np.isinf(values[0]):
        return type.high if values[0] > 0 else type.saturated_low
    code, overflowed = to_codes(values, type)
    if overflowed:
        raise Error(f"the pad value {value} is outside {type}; cast the tensor to a type that holds it")
    return int(code[0])


def infinite_pad_error(value: float) -> Error:
    """For where the end of the type's range cannot stand for that infinity."""
    return Error(
        f"fixed point has no {value} to pad with, unless only a {'minimum' if value > 0 else 'maximum'} reads the "
        "result; pad with a finite value"
    )


def pad_with_code(x: Node, pad_width: Any, code: int) -> Node:
    maps = {}
    for axis, (before, after) in enumerate(_pad_widths(x, pad_width)):
        indices = np.arange(-before, x.shape[axis] + after)
        maps[axis] = np.where((indices >= 0) & (indices < x.shape[axis]), indices, -1)
    return remap(x, maps, code)


def with_room_for(x: Node, value: Node) -> tuple[Node, int]:
    """`x` in a type that also holds a constant, and that constant's code in it."""
    shift = x.type.fraction - value.type.fraction
    if shift >= 0 and x.type.saturated_low <= value.low << shift <= x.type.high:
        return x, value.low << shift
    x, value = common_type([x, value])
    return x, value.low


def concatenate(parts: Sequence[Node], axis: int = 0) -> Node:
    if not parts:
        raise Error("there is nothing to concatenate; give at least one tensor")
    at = axis_of(axis, parts[0].rank)
    if len({(x.rank, x.shape[:at], x.shape[at + 1 :]) for x in parts}) > 1:
        raise Error(f"shapes {[x.shape for x in parts]} differ on an axis other than {at}, and cannot be joined")
    if len(parts) == 1:
        return parts[0]
    ends = np.cumsum([x.shape[at] for x in parts]).tolist()
    check_shape((*parts[0].shape[:at], ends[-1], *parts[0].shape[at + 1 :]))
    maps = [
        _maps(x, {at: _placed(np.arange(x.shape[at]), end - x.shape[at], ends[-1])})
        for x, end in zip(parts, ends, strict=True)
    ]
    return apply(Copy(tuple(maps)), *common_type(parts))


def _placed(indices: Array, offset: int, size: int) -> Array:
    return np.pad(indices, (offset, size - offset - len(indices)), constant_values=-1)


def copy_box(
    src: Node,
    dst: Node,
    range: Sequence[int],
    src_offset: Sequence[int] | None = None,
    dst_offset: Sequence[int] | None = None,
    repeat: bool = False,
) -> Node:
    """`dst` with one box replaced from `src`."""
    sizes = integers("range", range)
    starts, places = (integers("offsets", (0,) * dst.rank if at is None else at) for at in (src_offset, dst_offset))
    if {src.rank, len(sizes), len(starts), len(places)} != {dst.rank}:
        raise Error(f"the source, the range and both offsets must all have the destination's rank, {dst.rank}")
    check_shape(sizes)
    bounded = [("destination", dst, places)]
    if not repeat:
        bounded.append(("source", src, starts))
    for role, x, offsets in bounded:
        if any(at < 0 or at + size > room for at, size, room in zip(offsets, sizes, x.shape, strict=True)):
            remedy = "shrink or move it" + (", or set repeat" if role == "source" else "")
            raise Error(f"a box of {sizes} at {offsets} leaves the {role}, of shape {x.shape}; {remedy}")
    box = {
        axis: _placed((starts[axis] + np.arange(size)) % src.shape[axis], places[axis], dst.shape[axis])
        for axis, size in enumerate(sizes)
    }
    return apply(Copy((_maps(dst, {}), _maps(src, box))), *common_type([dst, src]))


def copy_channels(src: Node, dst: Node, range: int, src_offset: int = 0, dst_offset: int = 0) -> Node:
    """`dst` with `dst[:, d:d+n] = src[:, s:s+n]`."""
    if dst.rank < 2 or (src.rank, src.shape[:1], src.shape[2:]) != (dst.rank, dst.shape[:1], dst.shape[2:]):
        raise Error(f"shapes {src.shape} and {dst.shape} must have an axis 1, and differ in that alone")
    zeros = (0,) * (dst.rank - 2)
    box = (dst.shape[0], range, *dst.shape[2:])
    return copy_box(src, dst, box, (0, src_offset, *zeros), (0, dst_offset, *zeros))

"""ONNX's Resize and Upsample."""

import math
from collections.abc import Callable

import numpy as np

from ....errors import Error
from ....graph import copy
from ....graph.node import axes_of, check_shape
from ....graph.real import RealTensor, pointwise
from ....lowering.arithmetic import as_affine, materialize
from ....lowering.upsampling import interpolate
from ....types import Array
from ..registry import Call, operator

_COORDINATES = (
    "half_pixel",
    "half_pixel_symmetric",
    "pytorch_half_pixel",
    "align_corners",
    "asymmetric",
    "tf_half_pixel_for_nn",
)
_TIE_WIDTH = np.float32(1e-6)
"""onnxruntime takes what lies this near a half for a tie."""


def _nearest(x: Array, at_tie: Callable[[Array], Array]) -> Array:
    return np.where(np.abs(x - np.floor(x) - 0.5) <= _TIE_WIDTH, at_tie(x), np.rint(x))


_NEAREST: dict[str, Callable[[Array], Array]] = {
    "round_prefer_floor": lambda x: _nearest(x, np.floor),
    "round_prefer_ceil": lambda x: _nearest(x, np.ceil),
    "floor": np.floor,
    "ceil": np.ceil,
}


def _places(size: int, new_size: int, scale: np.float32, coordinates: str) -> Array:
    """Where each result is read, in onnxruntime's float types. Exact fractions can pick another pixel."""
    at = np.arange(new_size, dtype=np.float32)
    centred = (at + 0.5) / scale - 0.5
    margin = np.float32(size / 2) * (1 - np.float32(new_size) / (scale * size))
    sources: dict[str, Array] = {
        "half_pixel": centred,
        "half_pixel_symmetric": (margin + (at.astype(np.float64) + 0.5) / scale - 0.5).astype(np.float32),
        "pytorch_half_pixel": centred if new_size > 1 else at,
        "align_corners": at * (size - 1) / max(new_size - 1, 1),
        "asymmetric": at / scale,
        "tf_half_pixel_for_nn": (at + 0.5) / scale,
    }
    return sources[coordinates]


def _linear(call: Call, places: dict[int, Array]) -> RealTensor:
    if call.on_integers:
        raise Error("a linear interpolation of integers is not supported; cast them to float first")
    value = call.value()
    x, factor, offset = as_affine(value if value.constant_along(tuple(places)) else RealTensor(materialize(value)))
    result = RealTensor(interpolate(x, places, call.accuracy.fraction if call.quantized else call.precision.fraction))
    return result.then(pointwise("affine", factor, offset)) if value.pending else result


@operator(
    "Resize",
    "Upsample",
    limits="Nearest or linear, with constant scales or sizes and no cropping.",
    mode=("nearest", "linear"),
    antialias=(0,),
    exclude_outside=(0,),
    coordinate_transformation_mode=_COORDINATES,
    nearest_mode=tuple(_NEAREST),
    keep_aspect_ratio_policy=("stretch", "not_larger", "not_smaller"),
)
def resize(call: Call) -> RealTensor:
    shape, old_style = call.value().shape, call.op_type == "Upsample" or call.opset < 11
    axes = axes_of(call.get("axes", range(len(shape))), len(shape))
    old = np.array([shape[axis] for axis in axes], np.float32)
    scales, sizes = call.setting("scales", 1 if old_style else 2), call.setting("sizes", 3)
    if scales is not None and sizes is not None:
        raise Error("it has both scales and sizes; ONNX takes one of them")
    if call.op_type == "Upsample" and scales is not None and (scales < 1).any():
        raise Error("its scales must be at least 1; shrink with Resize")
    given = scales if sizes is None else sizes
    if given is None or given.shape != old.shape or not (np.isfinite(given) & (given > 0)).all():
        raise Error(f"it needs {len(axes)} positive scales or sizes")
    scales = given.astype(np.float32) / (1 if sizes is None else old)
    policy = call.get("keep_aspect_ratio_policy", "stretch")
    if sizes is None:
        sizes = np.floor(scales * old)
    elif policy != "stretch":
        scales[:] = scales.min() if policy == "not_larger" else scales.max()
        sizes = np.floor(scales * old + 0.5)
    check_shape([*map(int, sizes), math.prod(shape) // math.prod(shape[axis] for axis in axes)])
    coordinates = "asymmetric" if old_style else call.get("coordinate_transformation_mode", "half_pixel")
    if tuple(sizes) == tuple(old):  # onnxruntime then copies, whatever the scales
        return call.value()
    places, maps = {}, {}
    for axis, size, scale in zip(axes, sizes, scales, strict=True):
        nearest = ("floor" if scale >= 1 else "ceil") if old_style else call.get("nearest_mode", "round_prefer_floor")
        if scale != 1:
            places[axis] = _places(shape[axis], int(size), scale, coordinates)
            maps[axis] = np.clip(_NEAREST[nearest](places[axis]), 0, shape[axis] - 1).astype(np.int64)
    return _linear(call, places) if call.get("mode") == "linear" else call.move(lambda x: copy.remap(x, maps))

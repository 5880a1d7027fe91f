"""Layers that only move their input, or pass it on."""

from typing import Any

import numpy as np

from ....errors import Error
from ....types import Array
from ..rules import rule
from ..writer import Tensor, Writer, integers

_IDLE_IN_INFERENCE = """Identity Dropout SpatialDropout* AlphaDropout GaussianDropout GaussianNoise
    ActivityRegularization RandomFlip RandomRotation RandomZoom RandomTranslation RandomContrast RandomBrightness"""


@rule("keras", _IDLE_IN_INFERENCE, takes_integers=True)
@rule("ops", "StopGradient Copy", takes_integers=True)
def unchanged(w: Writer, layer: Any, x: Tensor) -> Tensor:
    return x


@rule("keras", "Reshape", takes_integers=True)
@rule("ops", "Reshape ExpandDims Squeeze Ravel", takes_integers=True)
def reshape(w: Writer, layer: Any, x: Tensor) -> Tensor:
    return w.reshape(x, w.result_shape)


@rule("keras", "Flatten", takes_integers=True)
def flatten(w: Writer, layer: Any, x: Tensor) -> Tensor:
    if layer.data_format == "channels_first" and x.rank > 2:
        x = w.add("Transpose", x, perm=[0, *range(2, x.rank), 1])
    return w.reshape(x, w.result_shape)


@rule("keras", "Permute", takes_integers=True)
def permute(w: Writer, layer: Any, x: Tensor) -> Tensor:
    return w.add("Transpose", x, perm=[0, *layer.dims])


@rule("keras", "RepeatVector", takes_integers=True)
def repeat_vector(w: Writer, layer: Any, x: Tensor) -> Tensor:
    return w.add("Expand", w.reshape(x, (x.shape[0], 1, -1)), integers(w.result_shape))


def _by_axis(layer: Any, pairs: Any, x: Tensor) -> Array:
    """A pair for each axis of x, from those for its pixels' axes."""
    first = 2 if getattr(layer, "data_format", "") == "channels_first" else 1
    return np.pad(integers(pairs).reshape(-1, 2), [(first, 2 - first), (0, 0)])


@rule("keras", "ZeroPadding*", takes_integers=True)
def zero_padding(w: Writer, layer: Any, x: Tensor) -> Tensor:
    return w.add("Pad", x, _by_axis(layer, layer.padding, x).T.ravel())


@rule("keras", "Cropping*", takes_integers=True)
def cropping(w: Writer, layer: Any, x: Tensor) -> Tensor:
    before, after = _by_axis(layer, layer.cropping, x).T
    return w.add("Slice", x, before, x.shape - after)


@rule("keras", "UpSampling*")
def upsampling(w: Writer, layer: Any, x: Tensor) -> Tensor:
    interpolation = getattr(layer, "interpolation", "nearest")
    if interpolation not in ("nearest", "bilinear"):
        raise Error(f"the interpolation {interpolation!r} is not converted; 'nearest' and 'bilinear' are")
    nearest = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    return w.add(
        "Resize",
        x,
        None,
        None,
        integers(w.result_shape),
        **(nearest if interpolation == "nearest" else {"mode": "linear"}),
    )


@rule("keras", "TimeDistributed", takes_integers=True)
def time_distributed(w: Writer, layer: Any, x: Tensor) -> Tensor:
    return w.reshape(w.part("layer", layer.layer, w.reshape(x, (-1, *x.shape[2:]))), w.result_shape)

"""Keras 3 models, with those of HGQ2 and QKeras, as QONNX. Importing this package does not import Keras."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ...errors import Error
from ...options import Options
from ..exporters import Export

_BACK_ENDS = ("tensorflow", "jax", "torch")


def export(model: Any, options: Options) -> Export:
    if options.example is not None:
        raise Error("`example` is for a torch.nn.Module, and a Keras model knows its inputs; leave it out")
    _import_keras()
    from .model import export_model
    from .model_file import load_model

    return export_model(load_model(model) if isinstance(model, Path) else model, options.dims)


def _import_keras() -> None:
    """Keras asks for TensorFlow unless it is told otherwise, and a file says nothing of the back end that wrote it."""
    if "keras" not in sys.modules:
        if not find_spec("keras"):
            raise Error("Keras is not installed; install hlsgen's extra `keras`, as in `pip install '.[keras]'`")
        installed = next(filter(find_spec, _BACK_ENDS), None)
        if not installed:
            raise Error(f"Keras needs a back end; install one of {', '.join(_BACK_ENDS)}")
        if installed != "tensorflow":
            os.environ.setdefault("KERAS_BACKEND", installed)
    try:
        import keras
    except (ImportError, ValueError) as error:
        raise Error(f"Keras cannot be imported ({error}); set KERAS_BACKEND to a back end that is installed") from None
    if int(keras.__version__.split(".")[0]) < 3:
        raise Error(f"this is Keras {keras.__version__}; save the model as a .keras file, and open it with Keras 3")

"""Opens a .keras file. Keras builds whatever its configuration names, so that is looked through first."""

import json
import re
import shutil
import tempfile
import warnings
import zipfile
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from typing import Any

import keras

from ... import limits
from ...errors import Error
from .layers.recurrent import CELLS
from .model import refuse_layers
from .rules import RULES

_CONFIG, _WEIGHTS = "config.json", "model.weights.h5"
_LARGEST_CONFIG, _LARGEST_WEIGHTS = 1 << 28, 1 << 32
_LIBRARIES = {"hgq": "HGQ2", "qkeras": "qkeras-v3"}
"""The packages that are imported if a file names them, with the names under which pip has them."""
_MODULES = re.compile(
    r"builtins|keras|keras(\.src)?\.(layers|models|ops|activations|initializers|regularizers|constraints|dtype_policies)(\.\w+)*|(hgq|qkeras)(\.\w+)*"
)
_PLAIN = {
    "InputLayer",
    "__keras_tensor__",
    "__tuple__",
    "__numpy__",
    "__tensor__",
    "__slice__",
    "__ellipsis__",
    "__bytes__",
}
_SETTINGS = (keras.initializers, keras.regularizers, keras.constraints, keras.dtype_policies)
_YOURSELF = "if you trust the file, load it yourself in Python, and pass the model to hlsgen.convert"


def load_model(path: Path) -> Any:
    with tempfile.TemporaryDirectory() as folder:
        checked = Path(folder) / "checked.keras"
        try:
            _copy_checked(path, checked)
        except (zipfile.BadZipFile, KeyError, ValueError, RecursionError, EOFError, NotImplementedError, RuntimeError):
            raise Error(
                f"this is no .keras file with a {_CONFIG} and a {_WEIGHTS}; save the model with Keras 3"
            ) from None
        try:
            with warnings.catch_warnings(action="ignore"):
                return keras.saving.load_model(checked, compile=False, safe_mode=True)
        except Exception as error:  # a layer's constructor can raise any kind
            cause = " ".join(str(error).rpartition("Exception encountered:")[2].split())[:300]
            raise Error(f"Keras {keras.__version__} cannot load it: {cause}") from None


def _copy_checked(path: Path, copy: Path) -> None:
    """Keras gets the configuration that was checked, the weights, and nothing else."""
    with zipfile.ZipFile(path) as given, zipfile.ZipFile(copy, "w") as checked:
        for name, most in ((_CONFIG, _LARGEST_CONFIG), (_WEIGHTS, _LARGEST_WEIGHTS)):
            limits.check(f"the bytes of its {name}", given.getinfo(name).file_size, most, "split the model")
        config = json.loads(given.read(_CONFIG), object_hook=_without_training)
        _check(config)
        checked.writestr(_CONFIG, json.dumps(config))
        with given.open(_WEIGHTS) as source, checked.open(_WEIGHTS, "w", force_zip64=True) as target:
            shutil.copyfileobj(source, target)


def _without_training(entry: dict[str, Any]) -> dict[str, Any]:
    """Optimizers, losses and metrics play no part, and are often the user's own."""
    return {key: value for key, value in entry.items() if key != "compile_config"}


def _entries(value: Any, where: str = "") -> Iterator[tuple[dict[str, Any], str]]:
    """Every dictionary, with the start of a refusal that names its layer."""
    if isinstance(value, dict):
        if _is_layer(value):
            where = f"layer {_name_of(value)!r} ({value['class_name']}): "
        yield value, where
        value = list(value.values())
    for each in value if isinstance(value, list) else ():
        yield from _entries(each, where)


def _name_of(entry: dict[str, Any]) -> str:
    return str(entry["config"].get("name"))


def _is_layer(entry: dict[str, Any]) -> bool:
    """Or an operation, which has inputs and cannot be trained."""
    config = entry.get("config")
    return "class_name" in entry and isinstance(config, dict) and ("trainable" in config or "inbound_nodes" in entry)


def _check(config: Any) -> None:
    entries = list(_entries(config))
    objects = [(entry, where) for entry, where in entries if "class_name" in entry]
    for package in {str(entry.get("module")).partition(".")[0] for entry, _ in objects} & _LIBRARIES.keys():
        _import_library(package)
    unknown = [(entry, where) for entry, where in objects if not _is_harmless(entry)]
    refuse_layers([(_name_of(entry), str(entry["class_name"])) for entry, _ in unknown if _is_layer(entry)])
    for entry, where in unknown:
        name = entry.get("config") if entry["class_name"] == "function" else entry["class_name"]
        what = "Python code" if name == "__lambda__" else f"{name!r:.60} of the module {entry.get('module')!r:.60}"
        raise Error(f"{where}it asks for {what}, and no file may run code; {_YOURSELF}")
    for entry, where in entries:
        for key, text in entry.items():
            if isinstance(text, str) and key.endswith(("activation", "quantizer")) and not _is_function(text):
                raise Error(f"{where}its {key} {text!r:.60} is not converted, and no file may run code; {_YOURSELF}")


def _import_library(package: str) -> None:
    try:
        import_module(package)
    except ImportError as error:
        raise Error(f"it needs {_LIBRARIES[package]}, which cannot be imported ({error}); install that") from None


def _is_harmless(entry: dict[str, Any]) -> bool:
    """Keras may go by the class's name alone, or by the module too. So both must be in order."""
    kind, module = str(entry["class_name"]), entry.get("module") or "keras"
    name = entry.get("config") if kind == "function" else entry.get("registered_name")
    registered = keras.saving.get_registered_object(name) if isinstance(name, str) else None
    if registered is not None and kind in ("function", registered.__name__):
        # This process has defined it, so Keras imports nothing for it.
        return not hasattr(keras.layers, kind) or _is_converted(kind)
    if not _MODULES.fullmatch(str(module)):
        return False
    if kind == "function":
        return _is_activation(str(name))
    is_setting = any(isinstance(getattr(group, kind, None), type) for group in _SETTINGS)
    return is_setting or kind in _PLAIN or _is_converted(kind)


def _is_converted(kind: str) -> bool:
    return any(key.partition(".")[2] == kind for key in (*RULES, *CELLS))


def _is_activation(name: str) -> bool:
    return hasattr(keras.activations, name) and not name.startswith(("_", "get", "serialize", "deserialize"))


def _is_function(text: str) -> bool:
    """QKeras calls whatever such a text names, as in quantized_bits(4, 1)."""
    is_registered = keras.saving.get_registered_object(text) is not None
    return is_registered or _is_activation(text) or f"qkeras.{text.partition('(')[0]}" in RULES

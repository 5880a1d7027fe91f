"""Models written in YAML, with the builder's names."""

import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import Error, about, unknown
from ..graph.copy import joint_shape
from ..graph.node import check_shape
from ..options import key_of, known_keys
from ..permute_config import integers
from . import builder, functions, indexing
from .builder import Input, Model, Parameter, Tensor
from .yaml_file import read_yaml, scalar


def _index_entries(text: str) -> list[Any]:
    """Split at the commas outside brackets. Brackets around the whole are numpy's own, and inner ones hold a list."""
    if re.fullmatch(r"\[([^][]|\[[^][]*\])*\]", text):
        text = text[1:-1]
    entries = [entry.strip() for entry in re.split(r",(?![^][]*\])", text)]
    return [_names(_numbers(entry)) if entry.startswith("[") else entry for entry in entries]


def _slice(x: Tensor, index: Any) -> Tensor:
    """`index` is what stands between numpy's brackets, or a list of its entries."""
    words = {"...": Ellipsis, "none": None, "": slice(None)}
    key: list[Any] = []
    for entry in index if isinstance(index, list) else _index_entries(str(index).strip()):
        if isinstance(entry, dict) and len(entry) == 1:  # in a list, YAML reads `2:` and `2: 5` as mappings
            ((start, rest),) = entry.items()
            entry = f"{start}:{'' if rest is None else rest}"
        text = str(entry).strip().lower()
        if isinstance(entry, list) or text in words:
            key.append(entry if isinstance(entry, list) else words[text])
        elif text.count(":") in (1, 2):
            key.append(slice(*(scalar(part.strip()) if part.strip() else None for part in text.split(":"))))
        else:
            key.append(scalar(text))
    return x[tuple(key)]


def _arithmetic(method: Callable[[Tensor, Any], Tensor]) -> Callable[..., Tensor]:
    def layer(x: Tensor, other: Tensor | None = None, value: Any = None) -> Tensor:
        if (other is None) == (value is None):
            raise Error("give either two inputs, or one input and a constant `value`")
        return method(x, value if other is None else other)

    return layer


def _matmul(x: Tensor, other: Tensor | None = None, weights: Any = None) -> Tensor:
    if (other is None) == (weights is None):
        raise Error("give either two inputs, or one input and constant `weights`")
    return x @ (weights if other is None else other)


def _where(*tensors: Tensor, if_true: Any = None, if_false: Any = None) -> Tensor:
    """Its inputs are the condition and the two choices, less those that a key gives."""
    constants, given = [None, if_true, if_false], iter(tensors)
    if len(tensors) != sum(x is None for x in constants):
        raise Error("give the condition as an input, and each choice as a further input, or as `if_true` or `if_false`")
    return functions.where(*(next(given) if x is None else x for x in constants))


def _gathering(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Its inputs are the table and then the indices. One of them may be a constant instead, under that key."""

    def layer(x: Tensor, other: Tensor | None = None, indices: Any = None, table: Any = None, **more: Any) -> Tensor:
        if sum(each is not None for each in (other, indices, table)) != 1:
            raise Error("give either two inputs, or one input and constant `indices` or a constant `table`")
        return function(*((x, indices if other is None else other) if table is None else (table, x)), **more)

    return _with_keys_of(function, layer)


def _scattering(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """Its inputs are the table, the indices and the updates, less those that a key gives. `shape` is one of zeros."""

    def layer(*tensors: Tensor, shape: Any = None, indices: Any = None, value: Any = None, **more: Any) -> Tensor:
        if shape is not None:
            check_shape(shape := integers("shape", shape))
        constants, given = [None if shape is None else np.zeros(shape, np.uint8), indices, value], iter(tensors)
        if len(tensors) != sum(x is None for x in constants):
            raise Error("give the table, the indices and the updates as inputs, or as `shape`, `indices` and `value`")
        return function(*(next(given) if x is None else x for x in constants), **more)

    return _with_keys_of(function, layer)


def _with_keys_of(function: Callable[..., Tensor], layer: Callable[..., Tensor]) -> Callable[..., Tensor]:
    """`layer`, with the optional parameters of `function` in place of its `**more`."""
    *own, _ = inspect.signature(layer).parameters.values()
    optional = [each for each in inspect.signature(function).parameters.values() if each.default is not each.empty]
    keys = [each.replace(kind=each.KEYWORD_ONLY) for each in optional]
    layer.__signature__ = inspect.Signature([*own, *keys])  # type: ignore[attr-defined]
    return layer


_METHODS = """swapaxes moveaxis flatten squeeze expand_dims flip roll repeat tile broadcast_to pad
    sum mean max min amax amin argmax argmin astype relu clip conv
    abs sign floor ceil round square power sqrt reciprocal exp log log2 log10 sin cos tanh erf sigmoid softplus softsign
    mish hard_swish hard_sigmoid gelu elu selu leaky_relu softmax log_softmax logical_not max_pool average_pool"""
_OF_TWO = """maximum minimum hypot less less_equal greater greater_equal equal not_equal
    logical_and logical_or logical_xor"""
OPS: dict[str, Callable[..., Tensor]] = {
    "identity": lambda x: x.reshape(x.shape),
    "transpose": lambda x, perm=None: x.transpose(perm),
    "reshape": lambda x, shape: x.reshape(shape),
    "slice": _slice,
    "concatenate": lambda *tensors, axis=0: builder.concatenate(tensors, axis),
    "copy": builder.copy,
    "copy_channels": builder.copy_channels,
    **{name: getattr(Tensor, name) for name in _METHODS.split()},
    **{name: _gathering(getattr(indexing, name)) for name in ("take", "take_along_axis", "take_nd")},
    **{name: _scattering(getattr(indexing, name)) for name in ("scatter", "scatter_along_axis", "scatter_nd")},
    **{name: getattr(indexing, name) for name in ("one_hot", "top_k", "argtop_k")},
    "matmul": _matmul,
    "add": _arithmetic(Tensor.__add__),
    "subtract": _arithmetic(Tensor.__sub__),
    "divide": _arithmetic(Tensor.__truediv__),
    "multiply": _arithmetic(Tensor.__mul__),
    "negative": Tensor.__neg__,
    **{name: _arithmetic(getattr(Tensor, name)) for name in _OF_TWO.split()},
    "where": _where,
}
ALIASES = {"cast": "astype", "concat": "concatenate", "sub": "subtract", "mul": "multiply", "unsqueeze": "expand_dims"}
ALIASES |= {"div": "divide", "neg": "negative", "pow": "power", "prelu": "leaky_relu", "avg_pool": "average_pool"}
_OPERANDS = {"self", "x", "src", "dst", "other", "tensors"}
_TEXT = {"type", "mode", "index", "reduce"}
_REAL = {"value", "min", "max", "constant_values", "weights", "bias", "table"}
_REAL |= {"exponent", "alpha", "beta", "if_true", "if_false"}
_FLAGS = {"keepdims", "repeat", "largest", "approximate", "ceil_mode", "count_include_pad"}


def parameters(op: str) -> dict[str, bool]:
    """A layer's keys beside name, op and inputs, and whether each is required."""
    found = inspect.signature(OPS[op]).parameters
    return {name: each.default is each.empty for name, each in found.items() if name not in _OPERANDS}


def _numbers(value: Any, real: bool = False) -> Any:
    """Numbers that were typed as text, such as "(8, 6, 4)" or 8x6x4."""
    if isinstance(value, list):
        return [_numbers(item, real) for item in value]
    if not isinstance(value, str):
        return value
    if real:
        _check_unambiguous(value)
    text = value.lower().strip("()[] ,")
    if re.match(r"[-+]?0x", text):
        raise Error(f"{value!r} looks hexadecimal; write it as a decimal number")
    items = [scalar(item) for item in re.split(r"[\s,;]+" if real else r"[\s,;x]+", text)]
    return items[0] if len(items) == 1 else items


def _check_unambiguous(text: str) -> None:
    """Where fractions are allowed, 0,5 and 1 000 may each be one number or two."""
    plain_list = re.fullmatch(r"[(\[][^;\s]*[)\]]", text.strip())
    if re.search(r"\d,\d", text) and not plain_list:
        raise Error(
            f"the comma in {text!r} may mark decimals, thousands or a list; write 0.5 with a point, "
            "1000 with no mark, and a list in brackets"
        )
    if re.fullmatch(r"[-+]?\d{1,3}(\s\d{3})+(\.\d*)?", text.strip()):
        raise Error(f"the space in {text!r} may mark thousands or a list; remove it, or write the list in brackets")


def _names(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _by_name(kind: str, entries: Any) -> list[tuple[str, dict[str, Any]]]:
    """Entries given as a mapping by name, or as a list in which each has a `name`."""
    if isinstance(entries, dict):
        return list(entries.items())
    found = []
    for number, entry in enumerate(_names(entries), 1):
        key = next((key for key in entry if key_of(key) == "name"), None) if isinstance(entry, dict) else None
        if key is None:
            raise Error(f"{kind} {number} needs to be a mapping with a `name`")
        found.append((str(entry[key]), {other: value for other, value in entry.items() if other != key}))
    return found


def _tensor(name: Any, tensors: dict[str, Tensor]) -> Tensor:
    if str(name) not in tensors:
        raise Error(f"{unknown('tensor', name, tensors)} (a layer can use the inputs and the layers above it)")
    return tensors[str(name)]


def _parameter(value: Any, tensors: dict[str, Tensor]) -> Tensor | None:
    """The one that is named where a constant could stand."""
    return tensors[value] if isinstance(value, str) and isinstance(tensors.get(value), Parameter) else None


def _declared_parameter(name: str, entry: Any) -> Parameter:
    with about(f"parameter {name!r}"):
        keys = known_keys("key", entry, ("value", "type", "shape"))
        if "value" not in keys:
            raise Error("it needs a `value`, which it has after a reset")
        value = builder._numbers(_numbers(keys["value"], real=True))
        if "shape" in keys:
            check_shape(shape := integers("shape", _numbers(keys["shape"])))
            if joint_shape(shape, value.shape) != shape:
                raise Error(f"its value of shape {value.shape} does not broadcast to its shape, {shape}")
            value = np.broadcast_to(value, shape)
    return Parameter(name, value, keys.get("type"))


def _layer(entry: Any, tensors: dict[str, Tensor]) -> Tensor:
    given = {key_of(key): value for key, value in entry.items()} if isinstance(entry, dict) else {}
    if given.get("op") is None:
        raise Error("it needs an `op`, such as transpose")
    op = {key_of(name): ALIASES.get(name, name) for name in [*OPS, *ALIASES]}.get(key_of(given["op"]))
    if op is None:
        raise unknown("op", given["op"], OPS)
    keys = known_keys("key", entry, ("op", "inputs", "input", *parameters(op)))
    operands = [_tensor(name, tensors) for name in _names(keys.get("inputs", keys.get("input", [])))]
    arguments = {
        name: keys[name] if name in _TEXT else _parameter(keys[name], tensors) or _numbers(keys[name], name in _REAL)
        for name in parameters(op)
        if name in keys
    }
    for name, required in parameters(op).items():
        if required and name not in arguments:
            raise Error(f"{op} needs `{name}`")
        if name in _FLAGS and arguments.get(name, False) not in (True, False):
            raise Error(f"`{name}` must be true or false, not {arguments[name]!r}")
    taken = [name for name in inspect.signature(OPS[op]).parameters if name in _OPERANDS]
    if taken != ["tensors"] and not len(set(taken) - {"other"}) <= len(operands) <= len(taken):
        raise Error(f"{op} takes {len(taken)} tensor(s) in `inputs`, not {len(operands)}")
    return OPS[op](*operands, **arguments)


def load_yaml_model(path: Path) -> tuple[Model, Any]:
    """The model and its options."""
    content = known_keys("key", read_yaml(path), ("inputs", "parameters", "layers", "outputs", "options"))
    for key in ("inputs", "outputs"):
        if not content.get(key):
            raise Error(f"a model needs `{key}`; docs/how-to/models.md shows the layout")
    inputs = []
    for name, entry in _by_name("input", content["inputs"]):
        with about(f"input {name!r}"):
            keys = known_keys("key", entry, ("shape", "type"))
            if "shape" not in keys:
                raise Error("it needs a `shape`")
        inputs.append(Input(name, _numbers(keys["shape"]), keys.get("type")))
    tensors: dict[str, Tensor] = {each.name: each for each in inputs}
    for name, entry in _by_name("parameter", content.get("parameters", [])):
        if name in tensors:
            raise Error(f"parameter {name!r}: that name is taken; give each input and parameter its own")
        tensors[name] = _declared_parameter(name, entry)
    for name, entry in _by_name("layer", content.get("layers", [])):
        with about(f"layer {name!r}"):
            if name in tensors:
                raise Error("that name is taken; give each input and layer its own")
            tensors[name] = _layer(entry, tensors).named(name)
    listed = content["outputs"]
    wanted = listed if isinstance(listed, dict) else {str(name): name for name in _names(listed)}
    with about("outputs"):
        outputs = {name: _tensor(source, tensors) for name, source in wanted.items()}
    return Model(inputs, outputs), content.get("options", {})

"""The table that says, for each class of layer, how it is written in QONNX."""

from collections.abc import Callable
from typing import Any, TypeVar

Rule = Callable[..., Any]
"""Takes the writer, the layer and the arguments of its call. Gives what the call gives."""
_Rule = TypeVar("_Rule", bound=Rule)
RULES: dict[str, Rule] = {}
"""By keys such as keras.Dense, hgq.QDense, qkeras.QDense and ops.Add."""
TAKES_INTEGERS: set[str] = set()
"""The other layers get their integer inputs as floats."""


def rule(package: str, names: str, takes_integers: bool = False) -> Callable[[_Rule], _Rule]:
    """A name that ends in * stands for its 1D, 2D and 3D forms."""

    def register(function: _Rule) -> _Rule:
        for name in names.split():
            keys = {f"{package}.{name.replace('*', f'{rank}D')}" for rank in (1, 2, 3)}
            RULES.update(dict.fromkeys(keys, function))
            TAKES_INTEGERS.update(keys if takes_integers else ())
        return function

    return register


def key_of(module: str, name: str) -> str:
    """It is that of the class itself, since a subclass may compute anything."""
    is_operation = module.startswith(("keras.src.ops.", "keras.src.activations."))
    return f"{'ops' if is_operation else module.partition('.')[0]}.{name}"


def key_for(layer: object) -> str:
    return key_of(type(layer).__module__, type(layer).__name__)

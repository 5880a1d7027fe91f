"""What a kernel does in one clock."""

from dataclasses import dataclass

from .effects import Effects
from .states import State
from .values import Values


@dataclass(frozen=True)
class Iteration:
    values: Values
    states: list[State]
    effects: Effects
    variables: dict[str, str]
    """The C++ names of states, by the details of their nodes."""

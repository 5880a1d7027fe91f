"""The ports of io_parallel."""

from ..design.model.interface import Interface


class Array(Interface):
    """All the elements of a call at once."""

    name = "array"

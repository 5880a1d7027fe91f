"""The default port of io_stream."""

from ..design.model.interface import Interface


class Struct(Interface):
    """A stream whose beat is a struct of lanes, as between the kernels."""

    name = "struct"

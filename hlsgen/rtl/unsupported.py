"""The translator's refusal."""

from ..errors import Error


class Unsupported(Error):
    """The C++ has something that the translator cannot make hardware of."""

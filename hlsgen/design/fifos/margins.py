"""A schedule counts one clock for a kernel, where a tool builds a pipeline. A join's FIFOs must allow for that."""

import math
from collections.abc import Mapping, Sequence

from ..model.design import Design, Fifo, Layer
from ..numbers import index_bits

_STAGES_AROUND = 4
"""For a kernel's read, its memories, its multipliers and its write."""
_MEASURED_PERIOD = 5.0
"""In ns. A shorter clock deepens every pipeline in proportion."""


def pipeline_stages(design: Design, layer: Layer) -> int:
    """More than the open tools give the kernel. A tree takes a stage for each level, and an epilogue's step two."""
    tree = index_bits(max((channel.lanes for channel in layer.inputs), default=1))
    steps = len(layer.epilogue.statements) if layer.epilogue else 0
    stages = max(design.target.pipeline_depth, _STAGES_AROUND + tree + 2 * steps)
    return math.ceil(stages * max(_MEASURED_PERIOD / design.options.clock_period, 1))


class Margins:
    """For layers, given by their numbers in order, and the FIFOs that each reads."""

    def __init__(self, design: Design, inputs: Mapping[int, Sequence[Fifo]]) -> None:
        self._inputs = inputs
        self._stages: dict[int, int] = {}
        """On the longest way to the end of each layer."""
        self._ancestors: dict[int, int] = {}
        """A bit for each layer that leads to it, and one for itself."""
        for at, fifos in inputs.items():
            before = max((self._stages[fifo.writer] for fifo in fifos), default=0)
            self._stages[at] = before + pipeline_stages(design, design.layers[at])
            self._ancestors[at] = 1 << at
            for fifo in fifos:
                self._ancestors[at] |= self._ancestors[fifo.writer]

    def at_join(self, fifo: Fifo) -> int:
        """The clocks by which any of its reader's operands may be late, counted from where the two forked."""
        return max(self._since_fork(other.writer, fifo.writer) for other in self._inputs[fifo.reader])

    def after(self, layer: int) -> int:
        """The clocks by which any other layer may be later than this one."""
        return max(self._stages.values()) - self._stages[layer]

    def _since_fork(self, layer: int, other: int) -> int:
        last_in_common = (self._ancestors[layer] & self._ancestors[other]).bit_length() - 1
        return self._stages[layer] - self._stages.get(last_in_common, 0)

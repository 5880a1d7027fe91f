"""Reads a model such that turning a chain of basic functions into one table never changes the type of a port."""

import warnings
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

import onnx

from ...errors import DesignWarning, Error
from ...graph.node import Graph
from ...lowering.functions.chains import basic_chains
from ...lowering.precision.policy import Precision
from ...options import Options
from ...types import Array, Shape, Type
from .reader import Reader


class Read(NamedTuple):
    reader: Reader
    graph: Graph
    precision: Precision

    @property
    def output_types(self) -> list[Type]:
        return [node.type for node in self.graph.outputs.values()]


def read_keeping_ports(
    model: onnx.ModelProto, shapes: Mapping[str, Shape], options: Options, samples: dict[str, Array]
) -> Read:
    """Only a model with such a chain is read twice."""

    def read() -> Read:
        precision = Precision(options, samples)
        reader = Reader(model, shapes, precision)
        return Read(reader, reader.read(), precision)

    with basic_chains(are_fused=True) as chains:
        fused = read()
    if not chains.were_met:
        return fused
    with (
        basic_chains(are_fused=False),
        suppress(Error),
        warnings.catch_warnings(action="ignore", category=DesignWarning),
    ):
        if (apart := read()).output_types != fused.output_types:
            return apart
    return fused

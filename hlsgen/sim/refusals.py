"""Refuses samples that saturate or vanish in a type that hlsgen picked, or whose indices are out of range."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache

import numpy as np

from ..errors import Error, about
from ..graph import golden
from ..graph.layers import ModelGraph
from ..lowering.indexing.in_range import check_index_ports, check_indices
from ..lowering.precision.comparison import SourceModel
from ..samples.encoding import encode_inputs
from ..samples.host import check_carried
from ..store.contents import Contents
from ..types import Array

FEWEST_TO_TELL = 8
"""Fewer values of an output may all be small by chance."""
_REMEDY = "convert with `calibration` samples such as these, or name a `precision` for that layer"


def source_of(contents: Contents) -> SourceModel:
    assert contents.source_file
    with about(contents.source_file):
        data = (contents.folder / contents.source_file).read_bytes()
    return _opened(contents.source_file, data, contents.graph)


@lru_cache(maxsize=1)
def _opened(file: str, data: bytes, graph: ModelGraph) -> SourceModel:
    from ..frontends.sources import open_source

    return open_source(file, data, graph)


def check_ports(graph: ModelGraph, inputs: Mapping[str, Array]) -> None:
    check_index_ports(graph, inputs)
    for name, x in graph.inputs.items():
        if x.op.picked:
            try:
                check_carried(name, inputs[name], x.type.fraction, x.low, x.high)
            except ValueError as error:
                raise Error(str(error)) from None


def are_carried(graph: ModelGraph, inputs: Mapping[str, Array]) -> bool:
    try:
        check_ports(graph, inputs)
    except Error:
        return False
    return True


def can_saturate(graph: ModelGraph) -> bool:
    return any(node.op.picked and node.inputs for node in graph.nodes)


def codes_of(graph: ModelGraph, inputs: Mapping[str, Array], numbers: Array) -> dict[str, Array]:
    """Of these samples, with the state that the golden model has before each."""
    if not graph.state:
        return encode_inputs(graph, {name: values[numbers] for name, values in inputs.items()})[0]
    return {name: x[numbers] for name, x in golden.with_state(graph, encode_inputs(graph, inputs)[0]).items()}


def run_golden(graph: ModelGraph, inputs: Mapping[str, Array]) -> dict[str, Array]:
    """Real values in and out."""
    saturations = Counter[str]()
    codes = golden.run(graph, given := encode_inputs(graph, inputs)[0], saturations, picked_only=True)
    for name, count in (+saturations).items():
        if name in graph.state:
            raise Error(
                f"state {name!r}: {count:,} value(s) outgrow its type, {graph.state[name].before.type}; "
                "give it a wider one with `precision` in `ports`, or one with SAT if it is meant to saturate"
            )
        check_indices(graph, given)
        raise Error(
            f"layer {name!r}: {count:,} value(s) saturate or vanish in the type that was picked there; {_REMEDY}"
        )
    return {name: node.type.values(codes[name]) for name, node in graph.outputs.items()}


def accepted(graph: ModelGraph, inputs: Mapping[str, Array]) -> Array:
    """The numbers of the samples that saturate in no layer, or of all if there is none. With state, the first ones."""

    def is_accepted(part: slice) -> bool:
        try:
            run_golden(graph, {name: values[part] for name, values in inputs.items()})
        except Error:
            return False
        return True

    numbers = np.arange(len(next(iter(inputs.values()))))
    if not can_saturate(graph) or is_accepted(slice(None)):
        return numbers
    if graph.state:
        return numbers[: bisect_left(range(len(numbers)), True, key=lambda at: not is_accepted(slice(at + 1))) or None]
    return np.array([at for at in numbers if is_accepted(slice(at, at + 1))] or numbers)

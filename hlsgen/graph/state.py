"""Feeds outputs of a graph back to its inputs."""

from collections.abc import Mapping
from dataclasses import replace

from ..errors import Error, about, unknown
from ..types import Type
from .elementwise import cast, clip_codes
from .layers import ModelGraph
from .node import Node, State, named
from .permute import reshape


def feedback_type(type: Type) -> Type:
    """With modes that suit a value which is used again: truncation would drift, and a wrap would never heal."""
    if type.kind != "fixed":
        return type
    rounding = "RND_CONV" if type.rounding == "TRN" else type.rounding
    return replace(type, rounding=rounding, overflow="SAT" if type.overflow == "WRAP" else type.overflow)


def check_pairs(graph: ModelGraph, pairs: Mapping[str, str]) -> None:
    """`pairs` has the input for each output."""
    for output, name in pairs.items():
        if output not in graph.outputs:
            raise Error(f"option 'state': {unknown('output', output, graph.outputs)}")
        before, after = graph.inputs[name].shape, graph.outputs[output].shape
        if [size for size in before if size > 1] != [size for size in after if size > 1]:
            raise Error(
                f"option 'state': output {output!r} has shape {after}, and input {name!r} has {before}; "
                "slice or reshape the output to the input's shape"
            )
    if len(pairs) == len(graph.outputs):
        raise Error("option 'state' leaves the design no output port; give the result a second name among the outputs")


def closed(graph: ModelGraph, pairs: Mapping[str, str]) -> ModelGraph:
    state = {}
    for output, name in pairs.items():
        before = graph.inputs[name]
        with about(f"state {name!r}"), named(name):
            state[name] = State(before, _fitted(reshape(graph.outputs[output], before.shape), before), output)
    inputs = {name: x for name, x in graph.inputs.items() if name not in state}
    return replace(
        graph, inputs=inputs, outputs={n: y for n, y in graph.outputs.items() if n not in pairs}, state=state
    )


def _fitted(after: Node, before: Node) -> Node:
    """In the type and the range of `before`. Unless that type says how to saturate, samples that do are refused."""
    type = before.type
    if after.type != type:
        after = cast(after, feedback_type(type), picked=before.op.picked or type.overflow == "WRAP")
    if after.low < before.low or after.high > before.high:
        after = clip_codes(after, before.low, before.high, type.fraction)
    return cast(after, type)

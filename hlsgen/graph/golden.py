"""The golden model: a graph run in numpy."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from ..types import Array
from .node import Constant, Graph, Node

_ELEMENTS_AT_ONCE = 1 << 21


def evaluate(node: Node, values: Mapping[Node, Array], samples: int, overflows: Counter[str] | None = None) -> Array:
    """One node's codes from those of its inputs. A constant keeps its compact shape."""
    operands = [values[operand] for operand in node.inputs]
    if overflows is not None:
        codes, count = node.op.evaluate_with_overflows(node, *operands)
        if count:
            overflows[node.names[0]] += count
    else:
        codes = node.op.evaluate(node, *operands)
    return codes if isinstance(node.op, Constant) else np.broadcast_to(codes, (samples, *node.shape))


def run(
    graph: Graph,
    inputs: Mapping[str, Array],
    overflows: Counter[str] | None = None,
    picked_only: bool = False,
    state: dict[str, Array] | None = None,
) -> dict[str, Array]:
    """Codes in, codes out, each with a leading axis of samples. `overflows` is filled in the order of the layers.

    Samples are consecutive frames. `state` is what an earlier run has left in that dict, and is updated.
    """
    state = {} if state is None else state
    for name, each in graph.state.items():
        state.setdefault(name, np.zeros((1, *each.before.shape), each.before.type.code_dtype))
    samples = len(next(iter(inputs.values())))
    results = {name: np.empty((samples, *node.shape), node.type.code_dtype) for name, node in graph.outputs.items()}
    last_reader = {operand: node for node in graph.nodes for operand in node.inputs}
    outputs = {*graph.outputs.values(), *(each.after for each in graph.state.values())}
    if overflows is not None:
        overflows.update({name: 0 for node in graph.nodes for name in node.names[:1]})
    batch = 1 if graph.state else max(_ELEMENTS_AT_ONCE // max(node.size for node in graph.nodes), 1)
    for at in range(0, samples, batch):
        values = {node: inputs[name][at : at + batch] for name, node in graph.inputs.items()}
        values |= {each.before: state[name] for name, each in graph.state.items()}
        for parameter in graph.parameters.values():
            values[parameter.node] = np.broadcast_to(parameter.codes, (min(batch, samples - at), *parameter.node.shape))
        for node in graph.nodes[len(values) :]:
            counted = overflows if node.op.picked or not picked_only else None
            values[node] = evaluate(node, values, min(batch, samples - at), counted)
            for operand in set(node.inputs) - outputs:
                if last_reader[operand] is node:
                    del values[operand]
        for name, node in graph.outputs.items():
            results[name][at : at + batch] = values[node]
        state.update({name: values[each.after] for name, each in graph.state.items()})
    return results


def with_state(graph: Graph, inputs: Mapping[str, Array]) -> dict[str, Array]:
    """The inputs of `graph.opened()` for these consecutive frames."""
    befores = {name: each.before for name, each in graph.state.items()}
    return {**inputs, **(run(replace(graph, outputs=befores), inputs) if befores else {})}

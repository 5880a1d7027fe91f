"""Groups a graph into units: a node that needs a kernel, or elementwise layers that run as one."""

from __future__ import annotations

import itertools
import math
from collections import defaultdict
from dataclasses import dataclass, field

from ...graph.elementwise import Elementwise, Threshold
from ...graph.node import Constant, Graph, Node, Source
from ...graph.permute import Reshape, before_reshapes
from ...types import Shape

Pattern = tuple[tuple[int, bool], ...]
"""A tensor as runs of axes, outermost first: each one's size, and whether some constant varies along it."""


def pattern_of(shape: Shape, table_shape: Shape) -> Pattern | None:
    axes = [(size, own > 1) for size, own in zip(shape, table_shape, strict=False) if size > 1]
    runs = tuple((math.prod(a[0] for a in run), varies) for varies, run in itertools.groupby(axes, lambda a: a[1]))
    return runs if any(varies for _, varies in runs) else None


def _patterns(node: Node) -> set[Pattern]:
    shapes = [x.op.codes.shape for x in node.inputs if isinstance(x.op, Constant)]
    if isinstance(node.op, Threshold):
        shapes.append(node.op.thresholds.shape)
    return {pattern for shape in shapes if (pattern := pattern_of(node.shape, shape))}


@dataclass(eq=False)
class Unit:
    result: Node
    nodes: list[Node] = field(default_factory=list)
    """Each after its inputs. More than one only if they are elementwise."""
    patterns: set[Pattern] = field(default_factory=set)
    """Along which axes its constants vary. They all do so in the same way, so there is at most one."""

    @property
    def is_elementwise(self) -> bool:
        return isinstance(self.result.op, Elementwise)

    @property
    def operands(self) -> list[Node]:
        """One for each stream that the unit reads."""
        if not self.is_elementwise:
            return [before_reshapes(x) for x in self.result.inputs]
        inside = set(self.nodes)
        used = (before_reshapes(x) for node in self.nodes for x in node.inputs if not isinstance(x.op, Constant))
        return list(dict.fromkeys(x for x in used if x not in inside))

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for node in self.nodes for name in node.names))


def fuse(graph: Graph) -> list[Unit]:
    """The units, each after those that it reads."""
    outputs = set(map(before_reshapes, graph.outputs.values()))
    readers: dict[Node, set[Unit]] = defaultdict(set)
    units = []
    for node in reversed(graph.nodes):
        if isinstance(node.op, Source | Constant | Reshape):
            continue
        unit = next(iter(readers[node])) if len(readers[node]) == 1 and node not in outputs else None
        patterns = _patterns(node)
        joins = unit and unit.is_elementwise and isinstance(node.op, Elementwise) and len(unit.patterns | patterns) < 2
        if not unit or not joins:
            units.append(unit := Unit(node))
        unit.nodes.append(node)
        unit.patterns |= patterns
        for operand in node.inputs:
            readers[before_reshapes(operand)].add(unit)
    for unit in units:
        unit.nodes.reverse()
    return units[::-1]

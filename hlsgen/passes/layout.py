"""Merges neighbouring permutes, and pushes them on until they cancel, fold into weights or meet the least data."""

import math
from dataclasses import replace

import numpy as np

from ..graph.copy import Copy
from ..graph.elementwise import Elementwise, Threshold
from ..graph.network import Dense, LoadedDense
from ..graph.node import Constant, Graph, Node, apply, named
from ..graph.permute import Permute, Reshape, before_reshapes, inverse, reshape
from ..graph.reduce import Reduce
from ..types import Shape
from .commute import copies_later, copies_sooner, refine
from .view import View


def optimize_layout(graph: Graph) -> Graph:
    return _Rewriter(graph).run()


class _Rewriter:
    """Holds each old node as a view of a new one, and builds the view only when a reader cannot take it."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._views: dict[Node, View] = {}
        self._built: dict[tuple[Node, Shape, Shape], Node] = {}
        self._absorbs: dict[Node, bool] = {}
        """Whether a permute pushed past the old node could meet something that takes it in."""
        self._narrowest: dict[Node, int] = {}
        """The least width of the old node and of the elementwise layers that follow it."""
        for node in reversed(graph.nodes):
            later = [self._narrowest[x] for x in graph.readers[node] if isinstance(x.op, Reshape | Elementwise)]
            self._narrowest[node] = min([node.type.width, *later])
            self._absorbs[node] = any(
                reader.op.absorbs_permutes
                or (isinstance(reader.op, Reshape | Elementwise | Copy) and self._absorbs[reader])
                for reader in graph.readers[node]
            )

    def run(self) -> Graph:
        for node in self._graph.nodes:
            with named(*node.names):
                self._views[node] = self._rewrite(node)
        return Graph(self._graph.inputs, {name: self._build(self._views[x]) for name, x in self._graph.outputs.items()})

    def _build(self, view: View) -> Node:
        """Readers of one permutation share its node."""
        if not view.moves:
            return view.build()
        key = (view.base, view.factors, view.perm)
        if key not in self._built:
            whole = replace(view, shape=tuple(view.factors[at] for at in view.perm))
            self._built[key] = self._before_copy(whole) or whole.build()
        return replace(View.of(self._built[key]), shape=view.shape).build()

    def _before_copy(self, view: View) -> Node | None:
        """The view with its permutation moved before the copy that made its base, if that is the better order."""
        copy, shape = before_reshapes(view.base), view.shape
        if not isinstance(copy.op, Copy) or len(copy.inputs) > 1:
            return None
        split = refine(copy, view.factors, view.perm)
        if split is None:
            return None
        maps, source_shape, order = split
        if not copies_later(source_shape, maps, order):
            return None
        source = replace(View.of(copy.inputs[0]), shape=source_shape)
        moved = self._build(self._permuted(source, order, view.names))
        with named(*copy.names):
            return reshape(apply(Copy((maps,), copy.op.fill).transposed(order), moved), shape)

    def _permuted(self, view: View, perm: Shape, names: tuple[str, ...]) -> View:
        """Where the two permutations share no factorization, the first is built."""
        merged = view.permuted(perm, names) or View.of(self._build(view)).permuted(perm, names)
        assert merged
        return merged

    def _rewrite(self, node: Node) -> View:
        op, views = node.op, [self._views[x] for x in node.inputs]
        if not node.inputs:
            return View.of(node)
        if isinstance(op, Reshape) or _reduces_nothing(node):
            return replace(views[0], shape=node.shape)
        if isinstance(op, Permute):
            return self._permuted(views[0], op.perm, node.names)
        if isinstance(op, Dense | LoadedDense):
            return self._dense(op, *views)
        if own := op.reordered(node, [view.cheapest_order() for view in views]):
            operands = [
                self._arranged(view, order, view.names) for view, order in zip(views, own.operands, strict=True)
            ]
            return self._permuted(View.of(apply(own.op, *operands)), inverse(own.result), views[0].names)
        pushed = next(view for view in views if view.moves) if self._is_worth_pushing(node, views) else None
        if pushed and _is_uniform(node):
            return replace(pushed, base=_applied_uniformly(node, pushed.base))
        order = pushed.cheapest_order() if pushed else tuple(range(node.inputs[0].rank))
        turned = op.transposed(order)
        if turned is None:
            return View.of(apply(op, *map(self._build, views)))
        operands = [self._arranged(view, order, view.names or node.names) for view in views]
        return self._permuted(View.of(apply(turned, *operands)), inverse(order), pushed.names if pushed else ())

    def _is_worth_pushing(self, node: Node, views: list[View]) -> bool:
        """Operands that are not permuted would have to be, so they must not be the greater number."""
        moving = [view for view in views if view.moves]
        still = sum(not view.moves and not _is_cheap_to_permute(view.base) for view in views)
        if not moving or still > len(moving):
            return False
        if isinstance(node.op, Copy) and len(views) == 1:
            order = views[0].cheapest_order()
            in_base_order = tuple(node.inputs[0].shape[axis] for axis in order), node.op.transposed(order).maps[0]
            if copies_sooner(*in_base_order, inverse(order)):
                return True
        # Behind a kernel that computes, layers that end in a narrower type fuse too, and shrink the permute's RAM.
        narrows = self._narrowest[node] < moving[0].base.type.width
        before = moving[0].base.op
        computes = before.is_matrix_product or isinstance(before, Reduce | Elementwise)
        computed = isinstance(node.op, Elementwise) and computes
        return isinstance(node.op, Reduce) or self._absorbs[node] or (computed and narrows and not still)

    def _arranged(self, view: View, order: Shape, names: tuple[str, ...]) -> Node:
        if isinstance(view.base.op, Constant):
            return apply(view.base.op.transposed(order))
        return self._build(self._permuted(view, order, names))

    def _dense(self, op: Dense | LoadedDense, view: View, *parameter: View) -> View:
        """A permute within the vectors becomes a permute of the weights."""
        split = view.split() if view.moves and len(op.weights) == 1 else None
        if split:
            factors, inner = split[0], split[1][-1]
            outer = [piece for axis in split[1][:-1] for piece in axis]
            if outer == list(range(len(outer))):
                outputs = op.weights.shape[1]
                weights = op.weights.reshape(outputs, *(factors[piece] for piece in inner))
                weights = weights.transpose(0, *(1 + axis for axis in np.argsort(inner)))
                op = replace(op, weights=weights.reshape(1, outputs, math.prod(weights.shape[1:])))
                view = replace(View.of(view.base), shape=view.shape)
        return View.of(apply(op, *map(self._build, (view, *parameter))))


def _is_cheap_to_permute(x: Node) -> bool:
    """A constant costs nothing, and a broadcast only what its small operand does."""
    x = before_reshapes(x)
    return isinstance(x.op, Constant) or (isinstance(x.op, Copy) and 2 * sum(each.size for each in x.inputs) <= x.size)


def _reduces_nothing(node: Node) -> bool:
    x = node.inputs[0]
    return isinstance(node.op, Reduce) and "arg" not in node.op.kind and (node.size, node.type) == (x.size, x.type)


def _is_uniform(node: Node) -> bool:
    """Whether it is one function of one tensor, the same at every position."""
    tensors = {x for x in node.inputs if not isinstance(x.op, Constant)}
    tables = [x.op.codes for x in node.inputs if isinstance(x.op, Constant)]
    tables += [node.op.thresholds[..., 0]] if isinstance(node.op, Threshold) else []
    return isinstance(node.op, Elementwise) and len(tensors) == 1 and all(table.size == 1 for table in tables)


def _applied_uniformly(node: Node, x: Node) -> Node:
    """That function of a tensor of any shape."""
    op, ones = node.op, (1,) * x.rank
    if isinstance(op, Threshold):
        op = replace(op, thresholds=op.thresholds.reshape(*ones, -1))
    operands = [
        apply(Constant(old.op.codes.reshape(ones), x.shape, old.op.fraction)) if isinstance(old.op, Constant) else x
        for old in node.inputs
    ]
    return apply(op, *operands)

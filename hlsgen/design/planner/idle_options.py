"""A layer's option that an optimization left idle is a warning. One that could never apply is refused."""

from ...errors import Error, about, unknown, warn
from ...graph.layers import ModelGraph
from ...graph.node import Constant, Graph, Node
from ...graph.permute import Permute, Reshape
from ..model.design import Design
from .choose import FORCEABLE

_PURPOSES = {
    "kernel": "it is for transposes in io_stream",
    "reuse_factor": "it is for matrix products and convolutions, which take one each",
    "multiplier": "it is for matrix products and convolutions",
    **dict.fromkeys(("simd", "pe"), "it is for matrix products and convolutions in io_stream"),
    "lanes": "it is for layers in io_stream that move or compute values",
    "storage": "it is for a transposed or flipped block, constant weights, a state, or a long FIFO beside the layer",
}


def check_idle_options(design: Design, graph: Graph) -> None:
    """The graph is the model as it was read, before any pass."""
    layers = design.options.layers
    for given_as, key in design.idle_options:
        names = {name for name, own in layers.items() if getattr(own, key) and own.patterns.get(key, name) == given_as}
        with about(f"layers[{given_as!r}]"):
            if not _could_apply(design, graph, names, key):
                raise Error(f"`{key}` has no effect there, as {_PURPOSES[key]}; remove it")
        warn(
            f"layers[{given_as!r}]: `{key}` has no effect, as the layer was merged into another or needs no kernel; "
            "leave it out"
        )


def _could_apply(design: Design, graph: Graph, names: set[str], key: str) -> bool:
    nodes = [node for node in graph.nodes if not names.isdisjoint(node.names)]
    if key in ("reuse_factor", "multiplier") or (key in ("simd", "pe") and design.options.streams):
        return any(node.op.is_matrix_product for node in nodes)
    if not design.options.streams:
        return False
    if key == "lanes":
        layers = graph.layers if isinstance(graph, ModelGraph) else {}
        is_absorbed = any(layers[name].result.pending for name in names & layers.keys())
        return is_absorbed or any(not isinstance(node.op, Reshape | Constant) for node in nodes)
    if key == "storage":
        return any(isinstance(node.op, Permute) for node in nodes)
    moves = {_moves_innermost(node.op, node.inputs[0]) for node in nodes if isinstance(node.op, Permute)}
    if moves:
        _check_kernel(design.options.of_layer(names, "kernel"), moves)
    return bool(moves)


def _moves_innermost(op: Permute, x: Node) -> bool:
    axes = [axis for axis in op.perm if x.shape[axis] > 1]
    return axes[-1:] != sorted(axes)[-1:]


def _check_kernel(kernel: str, moves_innermost: set[bool]) -> None:
    if kernel not in FORCEABLE:
        raise unknown("kernel", kernel, FORCEABLE)
    if (kernel, moves_innermost) in (("swap", {False}), ("reorder", {True})):
        does = "stays" if kernel == "swap" else "moves"
        raise Error(f"kernel {kernel!r} does not apply, since the innermost axis {does}; leave the choice to hlsgen")

"""The option `state`."""

from collections import Counter
from collections.abc import Collection

from ..errors import Error, about, unknown, warn
from ..graph.elementwise import Cast
from ..graph.layers import ModelGraph
from ..graph.node import in_order
from ..graph.state import closed
from ..options import Options


def check_state_options(options: Options, inputs: Collection[str]) -> None:
    if not options.state:
        return
    with about("option 'state'"):
        for name, count in Counter(options.state.values()).items():
            if name not in inputs:
                raise Error(f"{unknown('input', name, inputs)} (it is written as output: input)")
            if count > 1:
                raise Error(f"{count} outputs are fed back to input {name!r}; keep one")
        if len(options.state) == len(inputs):
            raise Error("it leaves the design no input port, and so no frames; keep one input out of it")
        if not (options.free_running and options.streams):
            io_type = "" if options.streams else " with io_stream"
            raise Error(f"each call of the top function starts anew, and can keep none; set `free_running`{io_type}")


def with_checked_state(graph: ModelGraph, options: Options) -> ModelGraph:
    """Warns of a declared type that the model can outgrow, since the hardware cannot refuse that as `predict` does."""
    result = closed(graph, options.state)
    for name, each in result.state.items():
        for node in in_order([each.after], graph.nodes):
            is_checked = node.op.picked and not each.before.op.picked
            if is_checked and isinstance(node.op, Cast) and node.op.may_overflow(node.inputs[0]):
                warn(
                    f"state {name!r} may outgrow its type, {each.before.type}: the hardware then saturates, and "
                    f"`predict` refuses the samples; to settle that in the model, clip or cast {each.output!r}"
                )
    return result

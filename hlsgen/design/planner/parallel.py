"""Plans an io_parallel design, in which every tensor of a call is one beat."""

from collections import Counter
from dataclasses import replace

from ... import limits
from ...errors import Error, about
from ...graph.node import Graph, Node
from ...graph.permute import before_reshapes
from ...options import Options
from ..kernels import kernels_for
from ..kernels.compute.methods import ProductKernel
from ..kernels.epilogue.elementwise import Elementwise
from ..kernels.epilogue.lane import plan_epilogue
from ..model.design import Channel, Design, Port
from ..model.kernel import Beats, Kernel
from ..model.layout import Layout
from ..model.target import Target
from ..model.units import Unit, fuse
from .assembly import Assembly, summary_of
from .choose import cheapest


def plan_parallel(graph: Graph, options: Options, target: Target) -> Design:
    assembly, frames, units = Assembly(graph, options), options.frames_per_call, fuse(graph)
    for node in graph.nodes:
        with about(f"layer {node.names[0]!r}"):
            limits.check(
                "in io_parallel, a call's elements", node.size * frames, limits.PARALLEL_ELEMENTS, "use io_stream"
            )

    def whole(identifier: str, node: Node) -> Channel:
        return Channel(identifier, node.type, node.size * frames, 1)

    inputs = tuple(Port(name, whole(assembly.input_identifiers[name], x), x.shape) for name, x in graph.inputs.items())
    outputs = tuple(
        Port(name, whole(assembly.output_identifiers[name], x), x.shape) for name, x in graph.outputs.items()
    )
    channels = {graph.inputs[port.name]: port.channel for port in inputs}
    readers = Counter([*(x for unit in units for x in unit.operands), *map(before_reshapes, graph.outputs.values())])
    followers = {x: unit.names for unit in units if unit.is_elementwise for x in unit.operands if readers[x] == 1}
    interval = max((_interval(assembly, unit, followers.get(unit.result, ())) for unit in units), default=1)
    for unit in units:
        node, size, operands = unit.result, unit.result.size * frames, [channels[x] for x in unit.operands]
        epilogue = plan_epilogue(unit, Layout.dense(size, size), frames) if unit.is_elementwise else None
        if (
            epilogue
            and len(operands) == readers[next(iter(unit.operands), node)] == 1
            and assembly.has_free_outlet(operands[0])
        ):
            channels[node] = replace(operands[0], type=node.type)
            assembly.attach(unit, epilogue, operands[0], channels[node])
            continue
        with about(f"layer {unit.names[0]!r}"):
            kernel = (
                Elementwise.running(epilogue, Beats(size, 1)) if epilogue else _unrolled(node, frames, interval, target)
            )
        if isinstance(kernel, ProductKernel):
            multiplier = assembly.option(unit.names + followers.get(node, ()), "multiplier")
            kernel = replace(kernel, products=replace(kernel.products, multiplier=multiplier))
        channels[node] = assembly.channel(assembly.short(unit.names[0]), node.type, size, 1)
        assembly.add(unit.names, summary_of(unit), kernel, operands, [channels[node]], epilogue)
    for port in outputs:
        node = before_reshapes(graph.outputs[port.name])
        source = channels[node]
        # A tensor goes straight to its port unless something else reads it, since a tool would make that port two-way.
        if readers[node] == 1 and assembly.writer_of(source):
            assembly.change_output(source, port.channel)
        else:
            kernel = Elementwise.passing(source.type, Beats(source.lanes, 1))
            assembly.add((port.name,), "pass-through", kernel, [source], [port.channel], is_adapter=True)
    layers, idle = tuple(assembly.layers), assembly.idle_options()
    return Design(options, target, inputs, outputs, layers, interval=interval, idle_options=idle)


def _interval(assembly: Assembly, unit: Unit, following: tuple[str, ...]) -> int:
    with about(f"layer {unit.names[0]!r}"):
        if unit.is_elementwise or not (kernels := [each for each in kernels_for(unit.result.op) if each.folds]):
            return 1
    options = assembly.options
    by_target = options.target_cycles and options.target_cycles * options.frames_per_call
    asked = assembly.option(unit.names + following, "reuse_factor") or by_target or options.reuse_factor
    return asked or min(kernel.clocks_alone(unit.result, options.frames_per_call) for kernel in kernels)


def _unrolled(node: Node, frames: int, interval: int, target: Target) -> Kernel:
    if kernels := [
        kernel for each in kernels_for(node.op) if (kernel := each.unrolled(node, frames, interval, target))
    ]:
        return cheapest(kernels, lambda kernel: [kernel], target.fabric)
    raise Error(f"the primitive {type(node.op).__name__} has no kernel for io_parallel; use io_stream")

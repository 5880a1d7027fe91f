"""Gives an exported graph's nodes the names of the modules that they came from."""

import ast
import itertools
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np
import onnx

from ..layer_patterns import LayerNames

_WRAPPER = "model."
"""The module is exported as this attribute of another."""


def rename(graph: onnx.GraphProto, names: Mapping[str, str]) -> None:
    """Tensors that have one of the new names get another."""
    names = {new: f"{new} (exported)" for new in names.values()} | dict(names)
    named: list[Any] = [*graph.input, *graph.output, *graph.initializer, *graph.value_info]
    for each in named:
        each.name = names.get(each.name, each.name)
    for node in graph.node:
        node.input[:], node.output[:] = ([names.get(name, name) for name in side] for side in (node.input, node.output))


def _scopes(node: onnx.NodeProto) -> tuple[list[str], str]:
    """The modules that the node lies in, from the outermost on, and the call that it is part of."""
    notes = {each.key: each.value for each in node.metadata_props}
    *modules, call = ast.literal_eval(notes.get("pkg.torch.onnx.name_scopes", "['']"))
    return [path.removeprefix(_WRAPPER) for path in modules if path.startswith(_WRAPPER)], call


def _is_inner(module: Any) -> bool:
    """Whether it is part of how a layer of Brevitas works."""
    return type(module).__module__.startswith("brevitas.") and not type(module).__module__.startswith("brevitas.nn.")


def _outer_paths(node: onnx.NodeProto, modules: Mapping[str, Any]) -> list[str]:
    return list(itertools.takewhile(lambda each: not _is_inner(modules.get(each)), _scopes(node)[0]))


def _layer_of(node: onnx.NodeProto, modules: Mapping[str, Any]) -> tuple[str, str]:
    """The name and the class. A function that a `forward` calls beside other modules is a layer of its own."""
    path, call = ["", *_outer_paths(node, modules)][-1], _scopes(node)[1]
    is_leaf = path in modules and all(map(_is_inner, modules[path].children()))
    if is_leaf and path:
        return path, type(modules[path]).__name__
    is_whole_model = is_leaf and type(modules[path]).__module__.startswith(("torch.", "brevitas."))
    return f"{path}.{call or node.name}".lstrip("."), type(modules[path]).__name__ if is_whole_model else node.op_type


def name_layers(graph: onnx.GraphProto, module: Any) -> list[LayerNames]:
    """Each run of nodes from one layer is one call of it. The last node gets the layer's name."""
    modules, outputs = dict(module.named_modules(remove_duplicate=False)), {info.name for info in graph.output}
    taken = {info.name for info in graph.input} | outputs
    own = [node for node in graph.node if node.output[0] not in outputs]
    layers: list[LayerNames] = []
    tensors: dict[str, str] = {}

    def unique(name: str) -> str:
        found = next(
            each for count in itertools.count(1) if (each := f"{name}#{count}" if count > 1 else name) not in taken
        )
        taken.add(found)
        return found

    for path, run in itertools.groupby(own, lambda node: _layer_of(node, modules)[0]):
        *parts, last = run
        last.name, kind = unique(path), _layer_of(last, modules)[1]
        for node in parts:
            node.name = unique(f"{last.name}/{node.op_type}")
        tensors |= {node.output[0]: node.name for node in (*parts, last)}
        names = dict.fromkeys((last.name, *_folded_in(last, modules), path))
        within = tuple(each for each in reversed(_outer_paths(last, modules)) if each != path)
        layers.append(LayerNames(tuple(names), kind, tuple(node.name for node in parts), within))
    rename(graph, tensors)
    return layers


def _folded_in(node: onnx.NodeProto, modules: Mapping[str, Any]) -> list[str]:
    """The exporter merges a layer with the batch normalization after it. Only its weights keep its name."""
    path = node.input[1].removeprefix(_WRAPPER).removesuffix(".weight") if len(node.input) > 1 else ""
    is_merged = node.op_type in ("Conv", "ConvTranspose", "Gemm") and "batch_norm" in _scopes(node)[1]
    return [path] if is_merged and path in modules else []


def name_weights(graph: onnx.GraphProto, module: Any) -> None:
    """For `runtime_weights`: an initializer has a key of the `state_dict` only if it has that entry's values."""
    entries = {key: x.double().numpy() for key, x in module.state_dict().items() if hasattr(x, "double")}
    names = {}
    for tensor in graph.initializer:
        key, values = tensor.name.removeprefix(_WRAPPER), onnx.numpy_helper.to_array(tensor)
        if key in entries:
            names[tensor.name] = key if np.array_equal(entries[key], values) else f"{key} (merged)"
            continue
        turned = [key for key, x in entries.items() if x.ndim == 2 and np.array_equal(x.T, values)]
        if len(turned) == 1 and all(each.name.removeprefix(_WRAPPER) != turned[0] for each in graph.initializer):
            graph.node.insert(0, onnx.helper.make_node("Transpose", turned, [tensor.name], f"{turned[0]} (turned)"))
            tensor.CopyFrom(onnx.numpy_helper.from_array(values.T, turned[0]))
    rename(graph, names)


def quantizer_results(graph: onnx.GraphProto, module: Any) -> dict[str, list[str]]:
    """For each of Brevitas's quantizers of activations, the result of each of its calls."""
    modules, found = dict(module.named_modules()), defaultdict(list)
    for node in graph.node:
        path = next((each for each in _scopes(node)[0] if _is_inner(modules.get(each))), "")
        if node.domain and path and "Act" in type(modules[path]).__name__:
            found[path].append(node.output[0])
    return dict(found)

"""Exports a copy of a module, and runs that copy for `csim`."""

import contextlib
import copy
import inspect
import io
import logging
import tempfile
import warnings
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
import onnx
import torch

from ...errors import Error
from ...types import Array
from ..exporters import Export
from .names import name_layers, name_weights, quantizer_results, rename
from .translations import TRANSLATIONS

_OPSET = 20
_PATH = "_hlsgen_path"
"""The attribute in which each module of the copy has its name."""


def export_module(module: Any, example: Any, loads_weights: bool) -> Export:
    if not isinstance(module, torch.nn.Module) or isinstance(module, torch.jit.ScriptModule):
        raise Error(f"a {type(module).__name__} is not converted; give the torch.nn.Module itself")
    if example is None:
        raise Error("a torch.nn.Module does not know its inputs' shapes; give `example`, such as torch.zeros(1, 16)")
    with torch.random.fork_rng(devices=[]), torch.no_grad(), _quietly():
        own = _copy_of(module)
        inputs, by_name = _inputs(own, example)
        flat = _Flat(own, list(inputs), by_name)
        with _failing_as(own, "it cannot run on `example`"):
            outputs = list(_outputs(flat.results(*inputs.values())))
        with _failing_as(own, "PyTorch cannot export it"):
            proto = _exported(_copy_of(flat), tuple(inputs.values()))
    proto = _with_ports(proto, list(inputs), outputs)
    layers = name_layers(proto.graph, own)
    framework = InTorch(flat, inputs, outputs, quantizer_results(proto.graph, own))
    if loads_weights:
        name_weights(proto.graph, own)
    return Export(proto, layers, framework)


@contextlib.contextmanager
def _quietly() -> Iterator[None]:
    """The exporter tells of its progress and of packages that it can do without, and prints a graph that fails."""
    level, text = logging.root.manager.disable, io.StringIO()
    logging.disable(logging.CRITICAL)
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            contextlib.redirect_stdout(text),
            contextlib.redirect_stderr(text),
        ):
            yield
    finally:
        logging.disable(level)


@contextlib.contextmanager
def _failing_as(module: Any, what: str) -> Iterator[None]:
    """Names the innermost module in whose `forward` it failed."""
    try:
        yield
    except Error:
        raise
    except Exception as error:  # a module can raise any kind
        cause: BaseException = error
        while cause.__cause__:
            cause = cause.__cause__
        owners, trace = [], cause.__traceback__
        while trace:
            owners.append(trace.tb_frame.f_locals.get("self"))
            trace = trace.tb_next
        owner = next((each for each in owners[::-1] if hasattr(each, _PATH)), module)
        subject = f"layer {getattr(owner, _PATH)!r}" if getattr(owner, _PATH) else "the model"
        lines = str(cause).strip().splitlines() or [type(cause).__name__]
        raise Error(
            f"{subject} ({type(owner).__name__}): {what}: {lines[0][:300]}; change that step, or `example`"
        ) from None


def _copy_of(module: Any) -> Any:
    """For inference on the CPU. A tensor that a module has kept from training is copied without its history."""
    kept = [x for each in module.modules() for x in torch.utils._pytree.tree_leaves([*vars(each).values()])]
    known = {id(x): x.detach().clone() for x in kept if isinstance(x, torch.Tensor) and not x.is_leaf}
    try:
        own = copy.deepcopy(module, known).cpu().eval()
    except Exception as error:  # an attribute can raise any kind
        raise Error(f"the model ({type(module).__name__}) cannot be copied, and is never changed: {error}") from None
    for path, each in own.named_modules():
        vars(each).setdefault(_PATH, path)
    return own


def _inputs(module: Any, example: Any) -> tuple[dict[str, Any], bool]:
    """Named as the parameters of `forward` are, and whether they are passed by those names."""
    by_name = isinstance(example, Mapping)
    values = list(example.values() if by_name else example if isinstance(example, tuple | list) else [example])
    if not values or not all(isinstance(x, torch.Tensor | np.ndarray) for x in values):
        raise Error("`example` must be a tensor or an array, a tuple of those, or a dictionary of them by name")
    parameters = inspect.signature(module.forward).parameters.values()
    names = (
        list(map(str, example)) if by_name else [each.name for each in parameters if each.kind < each.VAR_POSITIONAL]
    )
    names += [f"input_{at}" for at in range(len(names), len(values))]
    floats = next((each.dtype for each in module.parameters() if each.is_floating_point()), torch.float32)
    tensors = [x.detach().cpu().clone() if isinstance(x, torch.Tensor) else torch.from_numpy(x.copy()) for x in values]
    return {
        name: x.to(floats) if x.is_floating_point() else x for name, x in zip(names, tensors, strict=False)
    }, by_name


def _outputs(results: Any, name: str = "") -> dict[str, Any]:
    """By their keys or fields, or else numbered."""
    if hasattr(results, "bit_width"):  # Brevitas's QuantTensor
        results = results.value
    if isinstance(results, torch.Tensor):
        return {name or "output": results}
    if isinstance(results, Mapping) or hasattr(results, "_asdict"):
        named = results if isinstance(results, Mapping) else results._asdict()
        parts = [(f"{name}_{key}" if name else str(key), each) for key, each in named.items()]
    elif isinstance(results, tuple | list):
        parts = [(f"{name or 'output'}_{at}", each) for at, each in enumerate(results)]
    else:
        raise Error(
            f"the model gives a {type(results).__name__}; let it give tensors, alone or in tuples or dictionaries"
        )
    return {key: x for own, each in parts if each is not None for key, x in _outputs(each, own).items()}


class _Flat(torch.nn.Module):  # type: ignore[misc]
    """Takes and gives a plain tuple of tensors."""

    def __init__(self, module: Any, names: Sequence[str], by_name: bool) -> None:
        super().__init__()
        self.model, self.names, self.by_name = module, names, by_name

    def results(self, *inputs: Any) -> Any:
        inputs = tuple(x.clone() for x in inputs)  # a module may work in place
        return self.model(**dict(zip(self.names, inputs, strict=True))) if self.by_name else self.model(*inputs)

    def forward(self, *inputs: Any) -> tuple[Any, ...]:
        return tuple(_outputs(self.results(*inputs)).values())


def _exported(flat: Any, inputs: tuple[Any, ...]) -> onnx.ModelProto:
    settings = {"dynamo": True, "optimize": True, "verbose": False, "opset_version": _OPSET}
    if not any(kind.__module__.startswith("brevitas.") for each in flat.modules() for kind in type(each).__mro__):
        program = torch.onnx.export(flat, inputs, custom_translation_table=TRANSLATIONS, **settings)
        proto: onnx.ModelProto = program.model_proto
        return proto
    if not find_spec("onnxoptimizer"):
        raise Error("Brevitas's exporter needs onnxoptimizer; install that")
    from brevitas.export import export_qonnx

    # Its attention asks for the addresses of its inputs, which traced tensors do not have.
    by_identity = mock.patch("brevitas.nn.quant_mha.check_tensors_same_ptr", lambda xs: all(x is xs[0] for x in xs))
    with tempfile.TemporaryDirectory() as folder, by_identity:
        proto = export_qonnx(flat, args=inputs, export_path=str(Path(folder) / "model.onnx"), **settings)
    return proto


def _with_ports(proto: onnx.ModelProto, inputs: Sequence[str], outputs: Sequence[str]) -> onnx.ModelProto:
    graph, constants = proto.graph, {each.name for each in proto.graph.initializer}
    if clash := set(inputs) & set(outputs):
        raise Error(f"{clash.pop()!r} names both an input and an output; rename one of them")
    rename(graph, {name: f"{name} (inner)" for name in outputs})
    given = [info.name for info in graph.input if info.name not in constants]
    rename(graph, dict(zip(given, inputs, strict=True)))
    for info, name in zip(graph.output, outputs, strict=True):
        graph.node.append(onnx.helper.make_node("Identity", [info.name], [name], name))
        info.name = name
    return proto


class InTorch:
    name, takes_any_batch = "PyTorch", False

    def __init__(
        self, flat: Any, inputs: Mapping[str, Any], outputs: Sequence[str], quantizers: Mapping[str, list[str]]
    ) -> None:
        """`quantizers` has, for each of Brevitas's, the names of the results of its calls."""
        self._flat, self._outputs, self._quantizers = flat, outputs, quantizers
        self._dtypes = {name: x.dtype for name, x in inputs.items()}
        self._seen: dict[str, list[Any]] = defaultdict(list)
        for path in quantizers:
            flat.model.get_submodule(path).register_forward_hook(self._note)

    def _note(self, quantizer: Any, _: Any, result: Any) -> None:
        self._seen[getattr(quantizer, _PATH)] += [x.clone() for x in _outputs(result).values()]

    def run(self, inputs: Mapping[str, Array], names: Sequence[str]) -> dict[str, Array]:
        self._seen.clear()
        with torch.no_grad():
            results = self._flat(
                *(torch.tensor(np.array(inputs[name])).to(dtype) for name, dtype in self._dtypes.items())
            )
        found = dict(zip(self._outputs, results, strict=True))
        for path, tensors in self._quantizers.items():
            if len(tensors) == len(self._seen[path]):
                found |= dict(zip(tensors, self._seen[path], strict=True))
        return {
            name: np.asarray(x.double() if x.is_floating_point() else x) for name, x in found.items() if name in names
        }

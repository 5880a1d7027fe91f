"""Reads the kernels, the FIFOs and the ports off the compiled top function."""

from dataclasses import dataclass

from ..unsupported import Unsupported
from .compile import ENTRY
from .parser import Function, Module


@dataclass(frozen=True)
class KernelCall:
    symbol: str
    function: Function
    streams: dict[str, str]
    """The name of the stream that each parameter gets."""


@dataclass(frozen=True)
class TopFunction:
    calls: list[KernelCall]
    depths: dict[str, int]
    """Of every stream. A port's is 0."""


def read_top(module: Module, streams: bool) -> TopFunction:
    """An io_parallel design is one kernel: the top function itself."""
    top = module.function(ENTRY)
    assert top
    names, depths, calls = dict[str, str](), dict[str, int](), []
    for instruction in (instruction for code in top.blocks.values() for instruction in code):
        arguments, callee = [operand.text for operand in instruction.operands], instruction.detail
        if callee == "hw_stream":
            names[arguments[0]] = module.string(arguments[1])
            depths[names[arguments[0]]] = int(arguments[2])
        elif not streams or instruction.opcode in ("alloca", "ret") or callee.startswith(("hw_argument", "llvm.life")):
            continue
        elif instruction.opcode == "call" and (function := module.function(callee)) and names.keys() >= set(arguments):
            given = {parameter: names[x] for parameter, x in zip(function.parameters, arguments, strict=True)}
            calls.append(KernelCall(callee, function, given))
        else:
            raise Unsupported(
                f"the top function has `{callee or instruction.opcode}`; it may only declare FIFOs, "
                "and call NNET_KERNEL functions on streams"
            )
    return TopFunction(calls if streams else [KernelCall(ENTRY, top, {})], depths)

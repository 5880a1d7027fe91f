"""Compiles the firmware to LLVM IR in which each kernel is one flat loop over registers."""

import re
import shutil
from pathlib import Path

from ...backend import find_backend
from ...store.contents import Contents
from .. import tools
from .parser import Module

ENTRY = "hw_design"
COMPILED_FOLDERS = "firmware", "sim"

# WebAssembly is the target since it is the same on every host, and never packs a struct into an integer.
_CLANG = "--target=wasm32 -std=c++14 -O2 -Xclang -disable-llvm-passes -w -fno-exceptions -fno-builtin -c -emit-llvm"
_WITH_VARIABLES = ("-g", "-fstandalone-debug")
_NO_LIMITS = ("inline-threshold", "unroll-threshold", "pragma-unroll-threshold")
# LLVM's usual passes suit processors: they copy branches, widen counters and hide the ranges of values.
_TIDY = "sroa,early-cse,instsimplify,simplifycfg,adce"
_UNROLL = f"loop-simplify,lcssa,loop(loop-unroll-full),{_TIDY}"
_FIRST_PASSES = f"always-inline,function(sroa),cgscc(inline),globaldce,function({_TIDY},{_UNROLL},{_UNROLL},{_TIDY})"
_FURTHER_PASSES = f"function(instcombine,{_TIDY},{_UNROLL})"
_MOST_ROUNDS = 4


def port_names(contents: Contents) -> tuple[list[str], list[str]]:
    """The C++ names of the input ports and of the output ports that have pins."""
    names = [channel.identifier for channel in contents.manifest.channels if channel.port is not None]
    count, in_memory = len(contents.graph.inputs), {register.identifier for register in contents.manifest.registers}
    return [name for name in names[:count] if name not in in_memory], [
        name for name in names[count:] if name not in in_memory
    ]


def compile_firmware(contents: Contents, work: Path, log: Path) -> Module:
    options, (inputs, outputs) = contents.manifest.options, port_names(contents)
    for part in COMPILED_FOLDERS:
        shutil.copytree(contents.folder / part, work / part)
    defines = ["-DNNET_NETLIST", *(_WITH_VARIABLES if options.streams else ["-DNNET_ONE_MODULE"])]
    entry = tools.render(
        "llvm/entry.cpp",
        top=options.project_name,
        namespace=options.namespace,
        family=find_backend(options.backend).family,
        streams=options.streams,
        inputs=inputs,
        outputs=outputs,
        windows=contents.manifest.windows,
    )
    (work / "entry.cpp").write_text(entry)
    tools.run([tools.find(tools.CLANG), *_CLANG.split(), *defines, "entry.cpp", "-o", "design.bc"], work, log)
    for part in COMPILED_FOLDERS:
        shutil.rmtree(work / part)

    opt = [tools.find(tools.OPT), "-discard-value-names", "design.bc"]
    opt += [f"-{limit}=100000000" for limit in _NO_LIMITS]
    for passes in [_FIRST_PASSES] + [_FURTHER_PASSES] * _MOST_ROUNDS:
        tools.run([*opt, f"-passes={passes}", "-o", "design.bc"], work, log)
        tools.run([*opt, "-S", "-o", "design.ll"], work, log)
        text = (work / "design.ll").read_text()
        if not re.search(r"^  (store |call void @llvm\.mem)", text, re.M):  # every local is in registers
            break
    return Module(text)

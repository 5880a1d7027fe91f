"""Compiles the firmware to LLVM IR in which each kernel is one flat loop over registers."""

import re
import shutil
from pathlib import Path

from ..backend import find_backend
from ..files.templates import package_folder
from ..store.contents import Contents
from . import tools
from .llvm import Module

ENTRY = "hw_design"
PORT_HEADER = "port_netlist.h"

# WebAssembly is the target since it is the same on every host, and never packs a struct into an integer.
_CLANG = "--target=wasm32 -std=c++14 -O2 -Xclang -disable-llvm-passes -w -fno-exceptions -fno-builtin -c -emit-llvm"
_NO_LIMITS = ("inline-threshold", "unroll-threshold", "pragma-unroll-threshold")
# LLVM's usual passes suit processors: they copy branches, widen counters and hide the ranges of values.
_TIDY = "sroa,early-cse,instsimplify,simplifycfg,adce"
_UNROLL = f"loop-simplify,lcssa,loop(loop-unroll-full),{_TIDY}"
_FIRST_PASSES = f"always-inline,function(sroa),cgscc(inline),globaldce,function({_TIDY},{_UNROLL},{_UNROLL},{_TIDY})"
_FURTHER_PASSES = f"function(instcombine,{_TIDY},{_UNROLL})"
_MOST_ROUNDS = 4


def port_names(contents: Contents) -> tuple[list[str], list[str]]:
    """The C++ names of the input ports and of the output ports."""
    names = [channel.identifier for channel in contents.manifest.channels if channel.port is not None]
    return names[: len(contents.graph.inputs)], names[len(contents.graph.inputs) :]


def compile_firmware(contents: Contents, work: Path, log: Path) -> Module:
    options, (inputs, outputs) = contents.manifest.options, port_names(contents)
    headers = shutil.copytree(contents.folder / "firmware", work / "firmware") / "nnet_utils"
    defines = ["-DNNET_NETLIST"] if options.streams else ["-DNNET_NETLIST", "-DNNET_ONE_MODULE"]
    (work / "sim").mkdir()
    if (contents.folder / "sim" / PORT_HEADER).exists():
        for header in (contents.folder / "sim").glob("*.h"):
            shutil.copy(header, work / "sim")
    else:  # a project of format 1: the header takes the portable one's place
        shutil.copy(package_folder("hlsgen_nnet_utils") / PORT_HEADER, headers / "port_portable.h")
        defines += ["-include", "firmware/nnet_utils/nnet_types.h"]
        defines.append("-DNNET_PORTABLE")
    entry = tools.render(
        "entry.cpp",
        top=options.project_name,
        namespace=options.namespace,
        family=find_backend(options.backend).family,
        streams=options.streams,
        inputs=inputs,
        outputs=outputs,
    )
    (work / "entry.cpp").write_text(entry)
    tools.run([tools.find(tools.CLANG), *_CLANG.split(), *defines, "entry.cpp", "-o", "design.bc"], work, log)
    for copied in ("firmware", "sim"):
        shutil.rmtree(work / copied)

    opt = [tools.find(tools.OPT), "-discard-value-names", "design.bc"]
    opt += [f"-{limit}=100000000" for limit in _NO_LIMITS]
    for passes in [_FIRST_PASSES] + [_FURTHER_PASSES] * _MOST_ROUNDS:
        tools.run([*opt, f"-passes={passes}", "-o", "design.bc"], work, log)
        tools.run([*opt, "-S", "-o", "design.ll"], work, log)
        text = (work / "design.ll").read_text()
        if not re.search(r"^  (store |call void @llvm\.mem)", text, re.M):  # every local is in registers
            break
    return Module(text)

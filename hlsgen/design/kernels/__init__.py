"""One class for each C++ kernel, in the folders of nnet_utils/kernels. A module that is put here is found by itself."""

import importlib
import pkgutil

from ...errors import Error
from ...graph.node import Op
from ..model.kernel import Kernel


def _classes() -> list[type[Kernel]]:
    modules = [importlib.import_module(found.name) for found in pkgutil.walk_packages(__path__, f"{__name__}.")]
    members = {member for module in modules for member in vars(module).values() if isinstance(member, type)}
    kernels = [member for member in members if issubclass(member, Kernel) and member.operators]
    return sorted(kernels, key=lambda kernel: (kernel.is_last_resort, kernel.__name__))


_CLASSES = _classes()


def kernels_for(op: Op) -> list[type[Kernel]]:
    found = [kernel for kernel in _CLASSES if isinstance(op, kernel.operators)]
    if not found:
        raise Error(f"the primitive {type(op).__name__} has no kernel; add its class to hlsgen/design/kernels")
    return found

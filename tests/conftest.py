import os
import warnings
from importlib import import_module
from importlib.util import find_spec

import pytest

from hlsgen import Error
from hlsgen.backend import find_backend
from hlsgen.rtl import tools

JUDGES = ("cocotb", "cocotb_bus", "fusesoc", "pyslang")


def pytest_addoption(parser):
    parser.addoption("--update-snapshots", action="store_true", help="write tests/data/snapshots anew")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"emulator", "open_tools"} & set(item.fixturenames):
            item.add_marker("tools")


@pytest.fixture(autouse=True)
def same_random_numbers(request):
    """A module's RNG starts anew for each test, so that no test's data depend on which ran before it."""
    if rng := getattr(request.module, "RNG", None):
        rng.bit_generator.state = type(rng.bit_generator)(rng.bit_generator.seed_seq).state


@pytest.fixture
def emulator():
    """Skips where Intel's FPGA emulator is absent, or fails there if HLSGEN_REQUIRE_EMULATOR is set."""
    try:
        return find_backend("oneapi").vendor_compiler(None)
    except Error as error:
        (pytest.fail if os.environ.get("HLSGEN_REQUIRE_EMULATOR") else pytest.skip)(str(error))


@pytest.fixture
def open_tools():
    """Skips where an open tool is absent, or fails there if HLSGEN_REQUIRE_OPEN_TOOLS is set."""
    try:
        for program in tools.PROGRAMS:
            tools.find(program)
        for module in tools.MODULES:
            tools.require(module)
        for module in JUDGES:
            if not find_spec(module):
                raise Error(f'the Python package {module} was not found; install it with pip install ".[judges]"')
    except Error as error:
        (pytest.fail if os.environ.get("HLSGEN_REQUIRE_OPEN_TOOLS") else pytest.skip)(str(error))


def _framework(name):
    """Skips where the package is absent, or fails there if HLSGEN_REQUIRE_FRAMEWORKS is set."""
    if not find_spec(name):
        (pytest.fail if os.environ.get("HLSGEN_REQUIRE_FRAMEWORKS") else pytest.skip)(f"{name} is not installed")
    with warnings.catch_warnings(action="ignore"):
        return import_module(name)


@pytest.fixture
def torch():
    module = _framework("torch")
    module.set_num_threads(1)
    module.manual_seed(0)
    return module


@pytest.fixture
def brevitas(torch):
    return _framework("brevitas")


@pytest.fixture
def keras(request):
    """On PyTorch, unless KERAS_BACKEND names another back end."""
    if os.environ.setdefault("KERAS_BACKEND", "torch") == "torch":
        request.getfixturevalue("torch")
    module = _framework("keras")
    module.utils.set_random_seed(0)
    return module


@pytest.fixture
def hgq(keras):
    return _framework("hgq")


@pytest.fixture
def vendor(request):
    """Gives the arguments of `predict` that select a back end's vendor simulator."""
    from support import AMD_HEADERS

    def arguments(backend):
        if backend == "oneapi":
            request.getfixturevalue("emulator")
        return {"simulator": "vendor", "vendor_include": None if backend == "oneapi" else AMD_HEADERS}

    return arguments

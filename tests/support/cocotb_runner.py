"""Runs a cocotb bench of tests/benches on a Verilog file, under Icarus."""

import pickle
from pathlib import Path

import pytest


def run_cocotb(verilog, top, bench, folder, test=None, **given):
    """Runs the module `bench`, or its one `test`, and fails if it does. Takes the `open_tools` fixture for granted.

    The bench finds the keywords in `benches.given()`. The result is what it passes to `benches.hand_back`.
    """
    from cocotb_tools.runner import get_results, get_runner

    folder = Path(folder).absolute()
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "given.pickle").write_bytes(pickle.dumps(given))
    (folder / "seen.pickle").write_bytes(pickle.dumps(None))
    icarus, log = get_runner("icarus"), folder / "cocotb.log"
    icarus.build(sources=[verilog], hdl_toplevel=top, build_dir=folder, always=True, timescale=("1ns", "1ps"))
    try:
        results = icarus.test(bench, top, test_filter=test and rf"\.{test}$", seed=0, log_file=log)
        tests, failed = get_results(results)
    except (SystemExit, RuntimeError):
        tests, failed = 0, 0
    if failed or not tests:
        pytest.fail(f"the bench {bench} failed; its log, {log}, ends:\n{log.read_text()[-4000:]}", pytrace=False)
    return pickle.loads((folder / "seen.pickle").read_bytes())

"""Calls a bridge library, in this process or, run as a script, in one whose crash harms nobody.

It imports nothing of hlsgen or numpy, so that it starts at once.
"""

import ctypes
import json
import mmap
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple


class Answer(NamedTuple):
    calls_made: int
    fault: str
    """What went wrong in the next call, if anything."""
    saturated: bool


def call(
    library: ctypes.CDLL, inputs: Sequence[int], encodings: Sequence[int], outputs: Sequence[int], calls: int
) -> Answer:
    """From the addresses of the arrays."""
    fault = (ctypes.c_char_p * 3)()
    library.hlsgen_run.restype = ctypes.c_long
    made = library.hlsgen_run(
        (ctypes.c_void_p * len(inputs))(*inputs),
        (ctypes.c_int * len(encodings))(*encodings),
        (ctypes.c_void_p * len(outputs))(*outputs),
        ctypes.c_long(calls),
        fault,
    )
    text = f"stream {fault[0].decode()} {fault[1].decode()}" if fault[0] and fault[1] else ""
    return Answer(made, text, bool(fault[2]))


def _main(request_file: Path) -> None:
    """The arrays and the answer are files beside the request."""
    request, maps = json.loads(request_file.read_text()), []
    for number in range(request["arrays"]):
        with request_file.with_name(str(number)).open("r+b") as file:
            maps.append(mmap.mmap(file.fileno(), 0))
    addresses, count = [ctypes.addressof(ctypes.c_char.from_buffer(each)) for each in maps], len(request["encodings"])
    answer = call(
        ctypes.CDLL(request["library"]), addresses[:count], request["encodings"], addresses[count:], request["calls"]
    )
    request_file.with_name("answer").write_text(json.dumps(answer))


if __name__ == "__main__":
    _main(Path(sys.argv[1]))

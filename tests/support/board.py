"""Ports of each format, and a stand-in for the pynq package, whose DMAs are wired to a project's simulated Verilog."""

from itertools import zip_longest
from types import SimpleNamespace

import numpy as np

from hlsgen.rtl.run.bench import Bench, Traffic
from hlsgen.rtl.verilog import build_verilog
from hlsgen.store.contents import open_contents

BITS, DMA = {"port_format": "bits"}, {"port_format": "dma"}


def add_port_formats(cases):
    cases.add(lambda x: x.T, (3, 7), type="fixed<12,4>", port=DMA | {"lanes": 4}, result_port=DMA | {"lanes": 2})
    cases.add(lambda x: x.T, (5, 3), type="int17", port=BITS, result_port=BITS | {"lanes": 4, "packing": "dense"})
    cases.add(lambda x: x[::-1], (3, 1), type="uint64", port=BITS, result_port=DMA | {"lanes": 16})
    cases.add(lambda x: x, (1, 70), type="float32", port=DMA, result_port=BITS)
    cases.add(lambda x: x.max(0), (2, 3), type="bool", result_port=DMA | {"lanes": 1})
    return cases


def to_packet(data, width):
    """As an AXI DMA sends one transfer. What it does not keep is junk."""
    beats = []
    for start in range(0, len(data), width):
        part, is_last = data[start : start + width], start + width >= len(data)
        marks = is_last << width | (1 << len(part)) - 1
        beats.append(marks << 8 * width | int.from_bytes(part.ljust(width, b"\xa5"), "little"))
    return beats


def to_transfers(beats, width):
    """The bytes that are kept, up to each TLAST."""
    transfers = [b""]
    for beat in beats:
        data, marks = (beat % (1 << 8 * width)).to_bytes(width, "little"), beat >> 8 * width
        transfers[-1] += bytes(byte for at, byte in enumerate(data) if marks >> at & 1)
        if marks >> width:
            transfers.append(b"")
    assert transfers.pop() == b"", "the last beat has no TLAST"
    return transfers


class Buffer(np.ndarray):
    is_freed = False
    channel = None
    """The one that is armed with it."""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        assert self.channel is None, "a buffer was freed while a DMA was armed with it"
        self.is_freed = True


class Channel:
    """Like PYNQ's, it takes one transfer at a time, and only of an allocated buffer.

    A test may set `is_stuck`, `error_bits` (4 to 6 of the status register) or `missing_bytes`. They last until a reset.
    """

    def __init__(self, board, name, width, is_input):
        self.name, self.width, self._board, self._is_input, self._buffer = name, width, board, is_input, None
        self.reset()
        self.start()

    def reset(self):
        self._release()
        self.running, self.transfers, self.transferred = False, [], 0
        self.is_stuck, self.error_bits, self.missing_bytes = False, 0, 0

    def start(self):
        self.running = True

    def transfer(self, buffer):
        assert self.running and self._buffer is None and isinstance(buffer, Buffer) and not buffer.is_freed
        self._buffer, buffer.channel, self.transferred = buffer, self, 0
        if self._is_input:
            self.transfers.append(buffer.tobytes())

    @property
    def error(self):
        return bool(self.error_bits)

    @property
    def idle(self):
        if self.is_stuck or self.error:
            return False
        return self._is_input or len(self._board.answers()[self.name]) > len(self.transfers)

    def wait(self):
        assert self.idle
        if not self._is_input:
            packet = self._board.answers()[self.name][len(self.transfers)]
            self.transfers.append(packet[: len(packet) - self.missing_bytes])
            self._buffer[: len(self.transfers[-1])] = np.frombuffer(self.transfers[-1], np.uint8)
        self.transferred = len(self.transfers[-1])
        self._release()

    def _release(self):
        if self._buffer is not None:
            self._buffer.channel = None
        self._buffer = None


class Dma:
    """With the status registers and the reset bit. A reset also empties the design, as the manual wires it."""

    def __init__(self, sendchannel, recvchannel):
        self.sendchannel, self.recvchannel, self.hangs_in_reset = sendchannel, recvchannel, False
        self._by_offset = {offset: each for offset, each in ((0, sendchannel), (0x30, recvchannel)) if each}

    def read(self, offset):
        return 4 * self.hangs_in_reset if offset in self._by_offset else self._by_offset[offset - 4].error_bits

    def write(self, offset, value):
        assert offset in self._by_offset and value == 4
        if not self.hangs_in_reset:
            for channel in self._by_offset.values():
                channel.reset()


class Overlay:
    """`senders` and `receivers` map the ports' names to their bytes in a beat."""

    def __init__(self, senders, receivers):
        self.senders = [Channel(self, name, width, True) for name, width in senders.items()]
        self.receivers = [Channel(self, name, width, False) for name, width in receivers.items()]
        self.buffers = []
        for at, channels in enumerate(zip_longest(self.senders, self.receivers)):
            setattr(self, f"axi_dma_{at}", Dma(*channels))

    def _allocate(self, shape, dtype):
        self.buffers.append(np.empty(shape, dtype).view(Buffer))
        return self.buffers[-1]

    def as_pynq(self):
        return SimpleNamespace(Overlay=lambda _: self, allocate=self._allocate)


class Loopback(Overlay):
    """Every output gives back what the one input got."""

    def answers(self):
        return {each.name: self.senders[0].transfers for each in self.receivers}


class Board(Overlay):
    def __init__(self, project):
        contents = open_contents(project.path)
        design, self._frames = build_verilog(contents), contents.manifest.options.frames_per_call
        self._beats = {channel.identifier: channel.beats for channel in contents.manifest.channels}
        self._bench, self._answers = Bench(design), {}
        ports = design.summary.ports
        super().__init__(*({p.name: p.signals["TKEEP"] for p in ports if p.is_input == side} for side in (True, False)))

    def answers(self):
        """To the whole calls that have been sent so far."""
        calls = min(len(each.transfers) for each in self.senders) // self._frames
        if calls not in self._answers:
            inputs = {
                each.name: [x for data in each.transfers[: calls * self._frames] for x in to_packet(data, each.width)]
                for each in self.senders
            }
            run = self._bench.run(
                inputs, {each.name: calls * self._beats[each.name] for each in self.receivers}, Traffic(20, 20)
            )
            self._answers[calls] = {
                each.name: to_transfers(run.beats[each.name], each.width) for each in self.receivers
            }
        return self._answers[calls]

"""Joins each fetch and store to its base address and to the memory. These streams form loops, so they come last."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from .... import limits
from ....samples.control import FIRST_ARGUMENT, Register
from ....types import BOOL, Type
from ...fifos.timing import FULL_RATE_DEPTH
from ...kernels.memory import links
from ...kernels.memory.transfers import FetchKernel, Mover, StoreKernel
from ...model.connected import between_fork_and_join
from ...model.design import Channel, Design, Layer
from ...model.memory import PAGE_BYTES, READ_POINTER, WRITE_POINTERS, ExternalMemory, PackedWeights
from ...numbers import ceil_div, round_up
from ..attach import namers_of

_CHUNK, _HALF_CHUNK = Type(32, 32, signed=False), Type(16, 16, signed=False)
_TOKEN, _ADDRESS, _COMMAND, _TURN = (BOOL, 1), (_CHUNK, 2), (_CHUNK, 3), (_HALF_CHUNK, 2)
"""The type and the lanes of the beats in blocks/memory_beats.h and blocks/sharing.h."""
_TURNS_UNDER_WAY = 32
_REGISTER_STRIDE = 12
"""Vitis HLS leaves a word free after each argument."""
_MOST_WORDS = 1 << 30


class Client(NamedTuple):
    commands: Channel
    words: Channel
    answers: Channel | None = None


def with_memory(design: Design) -> Design:
    return (
        _Linker(design).run()
        if any(isinstance(each.kernel, Mover) for each in design.layers) or design.memory_ports
        else design
    )


class _Linker:
    def __init__(self, design: Design) -> None:
        assert design.placement
        self._design, self._namers, self._depths = design, namers_of(design), dict(design.depths)
        self._word_bytes, self._frames = design.placement.word_bits // 8, design.options.frames_per_call
        self._page_words = PAGE_BYTES // self._word_bytes
        self._layers = list(design.layers)
        self._readers: list[Client] = []
        self._writers: list[Client] = []
        self._weights: list[PackedWeights] = []
        self._words = {"scratch": 0, "weights": 0}
        self._registers = {role: self._namers.channel(f"{role}_address") for role in self._words}

    def run(self) -> Design:
        design = self._design
        ringed = between_fork_and_join(design.fifos)
        for fifo in design.fifos:
            if isinstance(design.layers[fifo.writer].kernel, StoreKernel) and isinstance(
                design.layers[fifo.reader].kernel, FetchKernel
            ):
                self._link_ring(fifo.writer, fifo.reader, fifo in ringed)
        for at, layer in enumerate(design.layers):
            if isinstance(layer.kernel, Mover) and layer.kernel.port is not None:
                self._link_port(at, layer.kernel)
            elif isinstance(layer.kernel, Mover) and layer.kernel.weights is not None:
                self._link_weights(at, layer.kernel)
        pointers = (*self._share_reads(), *self._share_writes())
        read = {channel for layer in self._layers for channel in layer.inputs}
        for layer in self._layers[: len(design.layers)]:
            for done in (
                channel for channel in layer.outputs if channel not in read and channel not in design.port_channels
            ):
                self._depths[done.identifier] = FULL_RATE_DEPTH
                self._add(layer, "waits for the last burst", links.EndCall(links.EndConfig(done.beats)), [done], [])
        memory = ExternalMemory(8 * self._word_bytes, self._buffers(), pointers, tuple(self._weights))
        return replace(design, layers=tuple(self._layers), depths=self._depths, memory=memory)

    def _channel(self, name: str, beat: tuple[Type, int], beats: int, depth: int = FULL_RATE_DEPTH) -> Channel:
        channel = Channel(self._namers.channel(name), *beat, beats)
        self._depths[channel.identifier] = max(depth, FULL_RATE_DEPTH)
        return channel

    def _add(
        self,
        owner: Layer | None,
        summary: str,
        kernel: links.Link,
        inputs: Sequence[Channel],
        outputs: Sequence[Channel],
    ) -> None:
        identifier = self._namers.layer(f"{owner.identifier}_{kernel.name}" if owner else f"{kernel.name}_bus")
        names = owner.names[:1] if owner else ("memory",)
        self._layers.append(Layer(identifier, names, summary, kernel, None, (*inputs,), (*outputs,)))

    def _base(self, owner: Layer, register: str) -> Channel:
        base = self._channel(f"{owner.identifier}_base", _ADDRESS, 1)
        self._add(owner, f"gives {register} for each call", links.Offer(links.EndConfig(1), (register,)), [], [base])
        return base

    def _allocate(self, role: str, words: int) -> int:
        first = round_up(self._words[role], self._page_words)
        self._words[role] = first + words
        limits.check(f"the words of {role} in memory", first + words, _MOST_WORDS, "raise `memory_bits`")
        return first

    def _link(self, at: int, bases: Channel, done: Channel) -> None:
        """Gives a kernel the streams that its header lists."""
        layer = self._layers[at]
        assert isinstance(layer.kernel, Mover)
        bursts, name = layer.kernel.addressing, layer.identifier
        commands = self._channel(f"{name}_commands", _COMMAND, bursts.in_call, bursts.in_flight)
        word = _CHUNK, self._word_bytes // 4
        words = self._channel(f"{name}_words", word, bursts.words_in_call, bursts.in_flight * bursts.longest_words)
        if isinstance(layer.kernel, FetchKernel):
            self._layers[at] = replace(layer, inputs=(bases, words), outputs=(layer.outputs[0], commands, done))
            self._readers.append(Client(commands, words))
        else:
            answers = self._channel(f"{name}_answers", _TOKEN, bursts.in_call)
            self._layers[at] = replace(layer, inputs=(layer.inputs[0], bases, answers), outputs=(done, commands, words))
            self._writers.append(Client(commands, words, answers))

    def _done(self, layer: Layer) -> Channel:
        return self._channel(f"{layer.identifier}_done", _TOKEN, self._frames)

    def _link_port(self, at: int, kernel: Mover) -> None:
        layer = self._layers[at]
        (port,) = (port for port in self._design.memory_ports if port.name == kernel.port)
        done = self._done(layer) if port.is_input else layer.outputs[0]
        self._link(at, self._base(layer, port.channel.identifier), done)

    def _link_weights(self, at: int, kernel: Mover) -> None:
        assert kernel.weights is not None
        first = self._allocate("weights", kernel.addressing.run)
        self._weights.append(PackedWeights(first, kernel.weights, kernel.output.lanes, kernel.lane_bits))
        layer = self._layers[at] = replace(
            self._layers[at], kernel=replace(kernel, addressing=kernel.addressing.moved_by(first))
        )
        self._link(at, self._base(layer, self._registers["weights"]), self._done(layer))

    def _link_ring(self, writer: int, reader: int, is_before_join: bool) -> None:
        """The FIFO that was sized between a store and its fetch tells how many blocks wait. Those become slots."""
        store, fetch = self._layers[writer], self._layers[reader]
        assert isinstance(store.kernel, Mover) and isinstance(fetch.kernel, Mover)
        bursts, blocks = store.kernel.addressing, store.outputs[0].beats
        waiting = self._depths.pop(store.outputs[0].identifier)
        ahead = ceil_div(max(bursts.in_flight, fetch.kernel.addressing.in_flight), bursts.in_block) + 1
        slots = 2 * (ahead - 1) + (waiting if is_before_join or waiting > FULL_RATE_DEPTH else 0)
        slots = slots if self._design.options.free_running else min(slots, blocks)
        slot_words = round_up(bursts.run, bursts.burst_words) if bursts.run > bursts.burst_words else bursts.run
        first = self._allocate("scratch", slots * slot_words)
        write_at, read_at = (self._channel(f"{x.identifier}_slots", _ADDRESS, blocks, ahead) for x in (store, fetch))
        stored, fetched = (self._channel(f"{x.identifier}_done", _TOKEN, blocks) for x in (store, fetch))
        self._link(writer, write_at, stored)
        self._link(reader, read_at, fetched)
        ring = links.Ring(links.RingConfig(blocks, slots, first, slot_words, self._word_bytes, ahead))
        base = self._base(store, self._registers["scratch"])
        self._add(store, "hands out slots of scratch memory", ring, [base, stored, fetched], [write_at, read_at])

    def _arbitrated(self, clients: list[Client], side: str) -> tuple[Client, Channel]:
        """The streams of the memory, and the one that says whose turn it is."""
        count = sum(client.commands.beats for client in clients)
        commands = self._channel(f"{side}_commands", _COMMAND, count)
        words = self._channel(
            f"{side}_words", (_CHUNK, self._word_bytes // 4), sum(client.words.beats for client in clients)
        )
        turns = self._channel(f"{side}_turns", _TURN, count, _TURNS_UNDER_WAY)
        kernel = links.Arbitrate(links.SharingConfig(len(clients), count, word_bytes=self._word_bytes))
        self._add(
            None,
            f"{len(clients)} kernels {side} in turns",
            kernel,
            [client.commands for client in clients],
            [commands, turns],
        )
        return Client(commands, words), turns

    def _sharing(self, clients: list[Client], carried: Channel, turns: Channel) -> links.SharingConfig:
        return links.SharingConfig(len(clients), turns.beats, data_t=carried.type, lanes=carried.lanes)

    def _share_reads(self) -> tuple[str, ...]:
        if not (clients := self._readers):
            return ()
        bus = clients[0]
        if len(clients) > 1:
            bus, turns = self._arbitrated(clients, "read")
            deal = links.Deal(self._sharing(clients, bus.words, turns))
            self._add(
                None, "gives each fetch its words", deal, [turns, bus.words], [client.words for client in clients]
            )
        reader = links.ReadMemory(links.EndConfig(bus.commands.beats, self._word_bytes), (READ_POINTER,))
        self._add(None, "reads bursts", reader, [bus.commands], [bus.words])
        return reader.arguments

    def _share_writes(self) -> tuple[str, ...]:
        if not (clients := self._writers):
            return ()
        bus, answers = clients[0], [client.answers for client in clients if client.answers]
        if len(clients) > 1:
            bus, turns = self._arbitrated(clients, "write")
            answer_turns = self._channel("answer_turns", _TURN, turns.beats, _TURNS_UNDER_WAY)
            answered = self._channel("write_answers", _TOKEN, turns.beats)
            collect = links.Collect(self._sharing(clients, bus.words, turns))
            self._add(
                None,
                "takes each store's words",
                collect,
                [turns, *(each.words for each in clients)],
                [bus.words, answer_turns],
            )
            deal = links.Deal(self._sharing(clients, answered, turns))
            self._add(None, "gives each store its answers", deal, [answer_turns, answered], answers)
            answers = [answered]
        stores = [layer.kernel for layer in self._layers if isinstance(layer.kernel, StoreKernel)]
        config = links.EndConfig(
            bus.commands.beats, self._word_bytes, all(each.addressing.has_whole_words for each in stores)
        )
        self._add(None, "writes bursts", links.WriteMemory(config, WRITE_POINTERS), [bus.commands, bus.words], answers)
        return WRITE_POINTERS

    def _buffers(self) -> tuple[Register, ...]:
        own = [
            Register(role, role, self._registers[role], 0, words * self._word_bytes, PAGE_BYTES)
            for role, words in self._words.items()
            if words
        ]
        for port in self._design.memory_ports:
            role, size = "input" if port.is_input else "output", port.channel.beats * port.channel.lane_bits // 8
            own.append(Register(role, port.name, port.channel.identifier, 0, size, self._word_bytes))
        return tuple(each._replace(offset=FIRST_ARGUMENT + _REGISTER_STRIDE * at) for at, each in enumerate(own))

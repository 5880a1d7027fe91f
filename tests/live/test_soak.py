"""10,000 frames through the Verilog under cocotbext-axi, with stalls, damaged packets, parameter writes and resets."""

import numpy as np
from support.cocotb_runner import run_cocotb
from support.damage import damaged_packet, mended_packet

import hlsgen

FRAMES, EPISODES, FRAME_BYTES = 10_000, 40, 4
SHAPES = {"gain": (), "offsets": (2,), "mix": (2, 2), "fc.weights": (2, 2)}
"""Two lie in registers. One is copied into a RAM, and the weights go straight to theirs."""


def values(rng):
    return {name: rng.integers(-8, 8, shape) for name, shape in SHAPES.items()}


def model_of(first):
    x, last = hlsgen.Input("x", (2, 2), "int8"), hlsgen.Input("last", (2, 2))
    gain, offsets, mix = (hlsgen.Parameter(name, first[name], "int4") for name in ("gain", "offsets", "mix"))
    y = (((x - last) * gain + offsets).T @ mix @ first["fc.weights"].astype("int8")).named("fc")
    return hlsgen.Model([x, last], {"y": y.astype("int32"), "kept": x})


def expected(change, own):
    return ((change * own["gain"] + own["offsets"]).T @ own["mix"] @ own["fc.weights"]).astype("<i4").tobytes()


def test_every_frame_is_right_and_nothing_hangs(tmp_path, open_tools):
    rng = np.random.default_rng(0)
    first = values(rng) | {"fc.weights": np.array([[-8, 7], [3, 1]])}
    project = hlsgen.convert(
        model_of(first),
        tmp_path / "project",
        port_format="dma",
        lanes=2,
        free_running=True,
        state={"kept": "last"},
        layers={"fc": {"runtime_weights": True}},
    )
    episodes, settings = [], []
    for number in range(EPISODES):
        wanted, in_flight = FRAMES // EPISODES, 20 * (number % 4 > 0)
        packets = [rng.bytes(FRAME_BYTES) for _ in range(wanted + in_flight)]
        packets = [damaged_packet(rng, packet) if rng.random() < 0.1 else packet for packet in packets]
        changes = [{name: x for name, x in values(rng).items() if rng.random() < 0.6} for _ in range(12)]
        updates = [(int(rng.choice([1, 5, 150])), project.register_writes(parameters=change)) for change in changes]
        episodes.append((packets, wanted, updates, *rng.choice([0, 0.1, 0.4], 2)))
        settings.append([first])
        for change in changes:
            settings[-1].append(settings[-1][-1] | change)
    seen = run_cocotb(project.verilog(), "myproject", "benches.soak", tmp_path, episodes=episodes, count_offset=0x18)

    updates_seen = 0
    for (packets, wanted, *_), own, (sent, frames, spans, count) in zip(episodes, settings, seen, strict=True):
        x = np.array([np.frombuffer(mended_packet(each, FRAME_BYTES), np.int8) for each in packets], int)
        changes, taken = np.diff(x, axis=0, prepend=0).reshape(-1, 2, 2), 0
        for at, (frame, ended) in enumerate(frames):
            # It has one whole set, no older than the last frame's, or than one written before its packet began.
            oldest = max(taken, sum(end < sent[at] for _, end in spans))
            newest = sum(begin < ended for begin, _ in spans)
            fitting = [number for number in range(oldest, newest + 1) if expected(changes[at], own[number]) == frame]
            assert fitting, f"frame {at} has none of the sets {oldest} to {newest}"
            taken = fitting[0]
        damaged = [len(packet) != FRAME_BYTES for packet in packets]
        assert len(frames) == wanted and sum(damaged[: wanted - 1]) <= count <= sum(damaged)
        updates_seen += taken
    assert updates_seen > 5 * EPISODES

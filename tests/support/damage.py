"""Damaged packets and pictures, and the frames that the manual says an input makes of them."""

import numpy as np


def damaged_packet(rng, frame):
    """Shorter or longer: by one byte, by a few, or by frames."""
    extra = int(rng.choice([1, 2, 3, 4, 8, len(frame) - 1, len(frame), 2 * len(frame)]))
    return frame[:-extra] if extra < len(frame) and rng.random() < 0.5 else frame + rng.bytes(extra)


def mended_packet(packet, frame_bytes):
    return packet[:frame_bytes].ljust(frame_bytes, b"\0")


def damaged_picture(rng, lines, beat_bits):
    """A picture is a list of lines, each a list of beats. Lines get shorter or longer, or go, or are added."""

    def junk():
        return rng.integers(1 << beat_bits, size=rng.integers(1, 2 * len(lines[0]) + 1)).tolist()

    damaged = [list(line) for line in lines]
    while damaged == lines or [len(line) for line in damaged] == [len(line) for line in lines]:
        at = rng.integers(len(damaged))
        match rng.integers(4):
            case 0:
                damaged[at] = damaged[at][: rng.integers(1, len(damaged[at]) + 1)]
            case 1:
                damaged[at] += junk()
            case 2:
                damaged = damaged[: at + 1]
            case 3:
                damaged += [junk() for _ in range(at + 1)]
    return damaged


def mended_picture(lines, height, line_beats):
    return [[*line, *[0] * line_beats][:line_beats] for line in [*lines, *[[]] * height][:height]]


def video_beats(lines, ends_last_line=True):
    """Each as TDATA, TUSER and TLAST."""
    beats = [(data, 0, int(at == len(line) - 1)) for line in lines for at, data in enumerate(line)]
    beats[0] = beats[0][0], 1, beats[0][2]
    beats[-1] = *beats[-1][:2], int(ends_last_line)
    return beats


class Traffic:
    """For a `dma` input and a `video` input: what is sent, what must come of it, and how many frames are bad.

    Two frames in three are damaged, but never the last.
    """

    def __init__(self, frames, frame_bytes, height, line_beats, beat_bits, seed=0):
        rng = np.random.default_rng(seed)
        self.packets, self.frames, self.pictures = [], [], []
        self.beats = [(5, 0, 0), (6, 0, 1), (7, 0, 0)]  # the end of a picture that began before the reset
        self.bad_frames = 0
        for left in reversed(range(frames)):
            packet, lines = rng.bytes(frame_bytes), rng.integers(1 << beat_bits, size=(height, line_beats)).tolist()
            is_damaged = left > 0 and rng.random() < 2 / 3
            if is_damaged:
                packet, lines = damaged_packet(rng, packet), damaged_picture(rng, lines, beat_bits)
            self.packets.append(packet)
            self.frames.append(mended_packet(packet, frame_bytes))
            self.beats += video_beats(lines, ends_last_line=not is_damaged or rng.random() < 0.7)
            self.pictures.append(mended_picture(lines, height, line_beats))
            self.bad_frames += is_damaged

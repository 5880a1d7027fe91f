"""Jobs that are hard to move at one beat per clock. The tests and the benchmarks share them."""

from typing import NamedTuple

import numpy as np


class Job(NamedTuple):
    function: object
    shape: tuple
    lanes: int | None
    blocks: float | None = None
    """How many times its input it may store, beside 64 beats."""
    padded_rows: bool = False

    def options(self):
        """With no lanes, the default ports."""
        if self.padded_rows:
            return {"ports": {"x": {"lanes": self.lanes}, "y": {"lanes": self.lanes}}}
        return {"lanes": self.lanes, "packing": "dense"} if self.lanes else {}


def zigzag():
    cells = sorted(np.ndindex(8, 8), key=lambda at: (sum(at), at[sum(at) % 2 == 0]))
    return [8 * row + column for row, column in cells]


def into_blocks(x):
    rows, columns = x.shape
    blocks = x.reshape(rows // 8, 8, columns // 8, 8).transpose(0, 2, 1, 3)
    return blocks.reshape(-1, 64).take(zigzag(), 1)


REVERSED_BITS = [int(f"{i:010b}"[::-1], 2) for i in range(1024)]
INTERLEAVER = [(263 * i + 480 * i * i) % 6144 for i in range(6144)]

SMALL = {
    "swap of 61 x 67": Job(lambda x: x.T, (61, 67), 8, 2.2),
    "swap of 197 x 64": Job(lambda x: x.T, (197, 64), 8, 2.2),
    "swap of 61 x 67, row ports": Job(lambda x: x.T, (61, 67), 8, 2.2, padded_rows=True),
    "swap of 37 x 263": Job(lambda x: x.T, (37, 263), 8, 1.1),
    "swap of 1021 x 3": Job(lambda x: x.T, (1021, 3), 4, 1.1),
    "swap of 64 x 64": Job(lambda x: x.T, (64, 64), 8, 1.1),
    "swap of 64 x 64, whole rows": Job(lambda x: x.T, (64, 64), None, 1.1),
    "swap of 67 x 67": Job(lambda x: x.T, (67, 67), 4, 1.1),
    "flip of 61 x 67": Job(lambda x: x.flip(), (61, 67), 8, 1.1),
    "relu of 61 x 67, row ports": Job(lambda x: x.relu(), (61, 67), 8, 0, padded_rows=True),
    "sum of a slice": Job(lambda x: x[:, :61].sum(1), (64, 64), 8, 0),
    "maximum of differences": Job(lambda x: (x[:, 1:] - x[:, :-1]).max(1), (64, 128), 8),
    "pixel shuffle": Job(
        lambda x: x.reshape(3, 2, 2, 32, 32).transpose(0, 3, 1, 4, 2).reshape(3, 64, 64), (12, 32, 32), None, 2.2
    ),
    "space to depth": Job(
        lambda x: x.reshape(3, 32, 2, 32, 2).transpose(2, 4, 0, 1, 3).reshape(12, 32, 32), (3, 64, 64), None, 2.2
    ),
    "4 x 4 patches": Job(
        lambda x: x.reshape(3, 16, 4, 16, 4).transpose(1, 3, 0, 2, 4).reshape(256, 48), (3, 64, 64), 16, 2.2
    ),
    "split into 8 heads": Job(lambda x: x.reshape(64, 8, 8).transpose(1, 0, 2).reshape(64, 64), (64, 64), None, 2.2),
    "I and Q apart": Job(lambda x: x.T, (2048, 2), 16, 1.1),
    "columns rolled by 3": Job(lambda x: x.roll(3, 1), (64, 64), 8, 2.2),
    "bit reversal, as take": Job(lambda x: x.take(REVERSED_BITS), (1024,), 4, 2.2),
    "bit reversal, as ten axes": Job(lambda x: x.reshape([2] * 10).transpose().reshape(-1), (1024,), 8, 2.2),
    "LTE interleaver": Job(lambda x: x.take(INTERLEAVER), (6144,), 8, 2.2),
    "one of 16 planes": Job(lambda x: x.transpose(2, 0, 1)[5], (64, 64, 16), 8, 0),
    "broadcast of a row": Job(lambda x: x.broadcast_to((50, 67)), (67,), 8, 1),
}
LARGE = {
    "radar corner turn": Job(lambda x: x.transpose(1, 0, 2), (256, 1024, 2), 8, 1.1),
    "1080p RGB to planes": Job(lambda x: x.transpose(2, 0, 1), (1080, 1920, 3), 4, 1.1),
    "1080p planes to RGB": Job(lambda x: x.transpose(1, 2, 0), (3, 1080, 1920), 4, 1.1),
    "mirror of 1080p": Job(lambda x: x.flip(1), (1080, 1920), 4, 1.1 / 1080),
    "rotation of 480 x 640": Job(lambda x: x.T.flip(0), (480, 640), 4, 1.1),
    "RGB flipped, then swapped": Job(lambda x: x.flip(0).transpose(1, 0, 2), (480, 640, 3), 4, 1.1),
    "1080p into zigzag blocks": Job(into_blocks, (1080, 1920), 8, 2.2 * 8 / 1080),
}

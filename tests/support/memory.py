"""Jobs for external memory."""

import numpy as np

from support import Cases, concatenate, copy

OUTSIDE = {"storage": "external"}
MEMORY = {"port_format": "memory"}
TYPES = ("uint8", "int12", "int16", "fixed<19,4>", "int32", "float32", "bool")


def random_move(rng, slices=False):
    """A permutation with flips, of a shape with primes and short axes. Gives the function and the shape."""
    rank = int(rng.integers(2, 5))
    shape = tuple(rng.choice([[13, 16, 31, 40, 53], [2, 3, 7, 12, 17], [1, 2, 3, 5, 8]][rank - 2], rank).tolist())
    perm, flipped = np.roll(rng.permutation(rank), 1).tolist(), int(rng.integers(rank))
    cuts = tuple(slice(int(rng.integers(size // 3 + 1)), None, int(rng.choice([1, 1, 2, 3]))) for size in shape)
    flips = rng.random() < 0.5 or perm == sorted(perm)

    def move(x):
        x = (x[cuts] if slices else x).transpose(perm)
        return x.flip(flipped) if flips else x

    return move, shape


def every_use():
    """Streams and ports in one design, so that it holds each kernel of external memory. Gives its options too."""
    cases, weights = Cases(), np.random.default_rng(0).integers(-9, 9, (12, 7))
    cases.add(lambda x: x.T, (13, 22), type="int12", port={"lanes": 2})
    cases.add(lambda x: x[1:, 3:].T, (7, 19), port=MEMORY, result_port=MEMORY)
    cases.add(lambda x: x @ weights, (3, 12), type="int8")
    layers = {"case0": OUTSIDE, "case2": OUTSIDE | {"reuse_factor": 14}}
    return cases, {"memory_bits": 64, "burst_bytes": 64, "layers": layers}


def add_copies(cases):
    ports = {"port": MEMORY, "result_port": MEMORY}
    cases.add(lambda a, b: copy(a, b, (9, 21), (1, 2), (5, 7)), (11, 23), (17, 31), **ports)
    cases.add(lambda a, b: concatenate([a[..., 1:3], b], 2), (5, 7, 4), (5, 7, 3), type="uint8", **ports)
    cases.add(lambda x: x[:, 7:].sum(0), (13, 37), type="int8", **ports)
    return cases

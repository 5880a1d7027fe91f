"""Random models of the builder's operators, and random options for them."""

import numpy as np

import hlsgen
from hlsgen.types import OVERFLOWS, ROUNDINGS
from support import BACKENDS, concatenate


def random_type(rng):
    width = int(rng.choice([1, 2, 3, 7, 8, 12, 16, 17, 24, 31, 32, 33, 40]))
    modes = f"{rng.choice(ROUNDINGS)},{rng.choice(OVERFLOWS)}"
    return f"{rng.choice(['', 'u'])}fixed<{width},{rng.integers(-2, width + 3)},{modes}>"


def random_layer(rng, pool):
    x = pool[-1 - int(rng.integers(min(len(pool), 3)))]
    x = x if x.ndim else x.reshape(1)
    other, axis, shape = pool[rng.integers(len(pool))], int(rng.integers(x.ndim)), np.array(x.shape)
    size, box = x.shape[axis], rng.integers(1, shape + 1)
    factor = int(rng.choice([d for d in range(1, shape.prod() + 1) if shape.prod() % d == 0]))
    constant = rng.integers(-9, 9, np.where(rng.random(x.ndim) < 0.5, shape, 1)) / 4
    axes, keepdims = tuple(np.flatnonzero(rng.random(x.ndim) < 0.4)), bool(rng.integers(2))
    layers = [
        *[lambda: x.transpose(rng.permutation(x.ndim))] * 4,
        lambda: x.reshape(factor, -1),
        lambda: x.reshape(*x.shape[:axis], -1),
        lambda: x[tuple(slice(rng.integers(n), None, rng.choice([1, 1, 2, 3, -1, -2])) for n in x.shape)],
        lambda: x.pad(rng.integers(0, 3, (x.ndim, 2)), rng.choice(["constant", "edge", "reflect", "wrap"])),
        lambda: x.tile(rng.integers(1, 3, x.ndim)),
        lambda: x.repeat(rng.integers(2, 4), axis),
        lambda: x.take(rng.integers(size, size=rng.integers(1, 9)), axis),
        lambda: concatenate([x, x.flip(axis), x.relu()][: rng.integers(2, 4)], axis),
        lambda: hlsgen.copy(other, x, box, rng.integers(0, 3, x.ndim), rng.integers(0, shape - box + 1), repeat=True),
        lambda: hlsgen.copy(x, x, box, rng.integers(0, shape - box + 1), rng.integers(0, shape - box + 1)),
        *[lambda: getattr(x, rng.choice(["sum", "mean", "max", "min"]))(axes, keepdims)] * 2,
        lambda: getattr(x, rng.choice(["argmax", "argmin"]))(axis, keepdims),
        lambda: x - x.max(axis, True),
        lambda: x + other,
        lambda: x * x.roll(1, axis),
        lambda: x * constant,
        lambda: (constant - x).clip(-3, 20.5),
        *[lambda: x.astype(random_type(rng))] * 2,
    ]
    return layers[rng.integers(len(layers))]()


def random_model(rng, layers=14):
    shapes = [rng.choice([1, 2, 3, 4, 5, 6, 8, 12], rng.integers(1, 5)) for _ in range(2)]
    inputs = [hlsgen.Input(f"x{at}", shape, random_type(rng)) for at, shape in enumerate(shapes)]
    pool = list(inputs)
    while len(pool) < layers:
        try:
            layer = random_layer(rng, pool)
        except hlsgen.Error:  # shapes that do not fit, or a type past 64 bits
            continue
        pool += [layer] * bool(np.prod(layer.shape) <= 3000)
    chosen = [*pool[-3:], pool[rng.integers(len(pool))]]
    return hlsgen.Model(inputs, [x if x._draft.type.width <= 53 else x.astype("fixed<50,30>") for x in chosen])


def random_options(rng, model):
    ports = {
        name: {"axis": int(rng.integers(x.ndim)), "lanes": int(rng.integers(1, 7))}
        for name, x in [*((x.name, x) for x in model.inputs), *model.outputs.items()]
        if x.ndim and rng.random() < 0.25
    }
    streams = rng.random() >= 0.15
    free_running = streams and rng.random() < 0.4
    return {
        "backend": rng.choice(BACKENDS),
        "io_type": "io_stream" if streams else "io_parallel",
        "free_running": free_running,
        "packing": "dense" if streams and rng.random() < 0.3 else "rows",
        "lanes": rng.choice([None, None, 1, 2, 3, 4, 8]),
        "frames_per_call": 1 if free_running else rng.choice([1, 1, 2, 3]),
        "channels_last": rng.random() < 0.2,
        "ports": ports,
    }

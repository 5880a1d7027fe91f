import os

import numpy as np
import pytest
from support import BACKENDS, IO_TYPES, Cases, concatenate, layers_of

import hlsgen
from hlsgen.types import OVERFLOWS, ROUNDINGS


@pytest.mark.parametrize("io_type", IO_TYPES)
def test_elementwise_layers_run_in_the_kernel_before_them(tmp_path, io_type):
    cases, row = Cases(), np.arange(-3, 3) / 4
    cases.add(lambda x: ((x.T * row + 1.5).relu() - 2).clip(-1, 900.25), (6, 5))
    cases.add(lambda x: 3 - x[1:, ::2] * np.arange(4)[:, None], (5, 12))
    cases.add(lambda x: -(x.sum(1) * row), (6, 7))
    cases.add(lambda a, b: (a.T + b) * b, (6, 5), (5, 6), type=["fixed<12,3>", "ufixed<7,9>"])
    report = cases.run(tmp_path, io_type=io_type, lanes=3)
    # A strided slice takes two kernels, and a second tensor joins in a kernel of its own.
    assert [len(layers_of(report, case)) for case in cases.outputs] == [1, 2 if io_type == "io_stream" else 1, 1, 2]


@pytest.mark.parametrize("io_type", IO_TYPES)
def test_forks_joins_and_ports(tmp_path, io_type):
    second, first, unused = (hlsgen.Input(name, (6, 6), "int8") for name in ("second", "first", "unused"))
    middle = first.T
    outputs = {"three": middle + middle.flip(0) * middle.max(1), "middle": middle, "again": middle, "same": second}
    outputs["two"] = concatenate([first - second, second], 1)
    project = hlsgen.convert(hlsgen.Model([second, unused, first], outputs), tmp_path, io_type=io_type, lanes=2)
    data = dict(
        zip(("first", "second", "unused"), np.random.default_rng(0).integers(-128, 128, (3, 6, 6)), strict=True)
    )
    got, t = project.predict(data), data["first"].T
    expected = [
        t + t[::-1] * t.max(1),
        t,
        t,
        data["second"],
        np.hstack([data["first"] - data["second"], data["second"]]),
    ]
    for name, values in zip(outputs, expected, strict=True):
        np.testing.assert_array_equal(got[name], values)
    report = project.report(check=True, stall_seed=1).to_dict()
    assert [port["name"] for port in report["ports"]] == ["second", "unused", "first", *outputs]


def test_methods_follow_numpy(tmp_path):
    cases = Cases()
    cases.add(lambda x: (x * 0.5).astype(np.int16), (3, 4))
    cases.add(lambda x: x.repeat(2).roll(3), (3, 4))
    cases.add(lambda x: x.roll((1, -1), (0, 1)).ravel() / 4, (3, 4))
    cases.add(lambda x: x.moveaxis(0, -1).squeeze().expand_dims((0, 2)).clip(None, np.arange(3)), (3, 1, 4))
    cases.run(tmp_path)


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


@pytest.mark.filterwarnings("ignore::hlsgen.DesignWarning")
@pytest.mark.parametrize("seed", range(int(os.environ.get("HLSGEN_RANDOM_GRAPHS", "8"))))
def test_random_graphs(tmp_path, seed):
    rng = np.random.default_rng(seed)
    model = random_model(rng)
    options = random_options(rng, model)
    project = hlsgen.convert(model, tmp_path, **options)
    assert project.verify(seed=seed).passed
    report = project.report(check=True, stall_seed=seed).to_dict()
    if options["io_type"] == "io_stream":  # ports that stall in a third of the clocks cannot keep the full rate
        beats = max(port["beats"] for port in report["ports"]) / report["frames_per_call"]
        assert report["cycles_per_frame"] >= beats * (1.2 if beats > 200 else 1)

import itertools
import math

import numpy as np
import pytest
from support import BACKENDS, IO_TYPES, Cases, layers_of, single

import hlsgen


def test_config_gives_strides_and_table():
    config = hlsgen.permute_config_gen("swap", (2, 3, 4), (2, 0, 1))
    assert (config.name, config.to_shape, config.perm_strides) == ("swap", (4, 2, 3), (1, 12, 4))
    for shape in [(), (5,), (2, 3, 5, 7)]:
        x = np.arange(math.prod(shape)).reshape(shape)
        for perm in itertools.permutations(range(len(shape))):
            np.testing.assert_array_equal(hlsgen.permute_config_gen("p", shape, perm).table, x.transpose(perm).ravel())
    with pytest.raises(hlsgen.Error, match="each of the 2 axes once"):
        hlsgen.permute_config_gen("p", (2, 3), (0, 0))


def add_permute(cases, shape, perm, **settings):
    return cases.add(lambda x: x.transpose(perm), shape, **settings)


@pytest.mark.parametrize("io_type", IO_TYPES)
def test_listed_shapes(tmp_path, io_type):
    cases = Cases()
    for shape in [(9, 2, 5, 7), (9, 2, 5), (9, 2)]:
        for perm in itertools.permutations(range(len(shape))):
            add_permute(cases, shape, perm)
    for size in (16, 32, 64, 15, 17, 31):
        add_permute(cases, (2, size, size), (0, 2, 1))
    add_permute(cases, (1, 1024, 1, 2), (0, 3, 1, 2))
    add_permute(cases, (1, 33), (1, 0))
    cases.run(tmp_path, io_type=io_type, backend="oneapi")


@pytest.mark.parametrize("shape", [(9, 2, 5, 7), (9, 2, 5), (9, 2)])
def test_every_order_packed_along_each_axis(tmp_path, shape):
    cases = Cases()
    for perm, axis in itertools.product(itertools.permutations(range(len(shape))), range(len(shape))):
        add_permute(cases, shape, perm, port={"axis": axis, "lanes": 4}, result_port={"axis": axis, "lanes": 4})
    cases.check(cases.convert(tmp_path))


def random_permutes(seed, count, lanes=True):
    rng, cases, drawn = np.random.default_rng(seed), Cases(), {}
    while len(drawn) < count:
        shape = tuple(rng.choice([1, 2, 3, 4, 5, 6, 8, 12, 15], rng.integers(2, 6)).tolist())
        perm = tuple(rng.permutation(len(shape)).tolist())
        widths = [int(rng.choice([d for d in range(1, n + 1) if n % d == 0])) for n in (shape[-1], shape[perm[-1]])]
        if math.prod(shape) <= 4000:
            ports = {"port": {"lanes": widths[0]}, "result_port": {"lanes": widths[1]}} if lanes else {}
            drawn[add_permute(cases, shape, perm, **ports)] = shape, perm
    return cases, drawn


@pytest.mark.parametrize(("backend", "io_type"), list(itertools.product(BACKENDS, IO_TYPES)))
def test_random_shapes_and_lanes(tmp_path, backend, io_type):
    seed = BACKENDS.index(backend)
    cases, _ = random_permutes(seed, 12)
    cases.run(tmp_path, backend=backend, io_type=io_type, frames_per_call=seed * 2 + 1 if io_type == "io_stream" else 1)


@pytest.mark.parametrize(("frames", "lanes"), [(1, None), (1, 1), (64, None), (64, 4)])
def test_targets_for_rate_and_buffer(tmp_path, frames, lanes):
    cases, drawn = random_permutes(7, 14, lanes=False)
    drawn[add_permute(cases, (64, 64), (1, 0))] = (64, 64), (1, 0)
    report = cases.convert(tmp_path, frames_per_call=frames, lanes=lanes).report(check=True).to_dict()
    ports = {port["name"]: port for port in report["ports"]}
    for case, (shape, perm) in drawn.items():
        layers, sides = layers_of(report, case), (ports[f"{case}_in0"], ports[case])
        beats, clocks = max(side["beats"] for side in sides) // frames, max(each["activity"]["end"] for each in layers)
        moved = [axis for axis, size in enumerate(shape) if size > 1]
        first = next((a for a, b in zip(moved, filter(moved.__contains__, perm), strict=True) if a != b), len(shape))
        block, spare = math.prod(shape[first:]), 16 * max(side["bits"] for side in sides)
        one_block = frames == 1 and block == math.prod(shape)
        assert sum(each["buffer_bits"] for each in layers) <= (16 * block if one_block else 32 * block + spare), case
        if frames == 64 and beats >= 64:
            assert clocks / frames <= 1.05 * beats, case
        if frames == 1:
            order = np.arange(math.prod(shape)).reshape(shape).transpose(perm).ravel()
            lag = (order // sides[0]["lanes"] - np.arange(order.size) // sides[1]["lanes"]).max()
            assert clocks <= 1.05 * (lag + sides[1]["beats"]) + 16, case


@pytest.mark.parametrize(
    ("perm", "kernel", "chosen"),
    [((0, 2, 1), None, "swap"), ((1, 0, 2), None, "reorder"), ((2, 1, 0), "copy", "shuffle")],
)
def test_kernels_compete_and_can_be_forced(tmp_path, perm, kernel, chosen):
    project = hlsgen.convert(
        single(lambda x: x.transpose(perm), (5, 7, 11)), tmp_path, layers={"y": {"kernel": kernel}}
    )
    (layer,) = project.report(check=True).to_dict()["layers"]
    assert layer["kernel"] == chosen
    assert ("table" in layer["note"]) == (chosen == "shuffle")
    assert layer["ram_bits"] > 0
    assert project.verify().passed


def test_a_kernel_that_does_not_apply_says_why(tmp_path):
    with pytest.raises(hlsgen.Error, match="'reorder' does not apply, since the innermost axis moves"):
        hlsgen.convert(single(lambda x: x.T, (5, 7)), tmp_path, layers={"y": {"kernel": "reorder"}})


def test_neighbours_merge_and_inverses_vanish(tmp_path):
    cases = Cases()
    merged = cases.add(lambda x: x.transpose(1, 0, 2).reshape(2, 3, 5, 7).transpose(3, 1, 0, 2), (5, 6, 7))
    gone = cases.add(lambda x: x.transpose(2, 0, 1).reshape(7, 30).T.reshape(5, 6, 7), (5, 6, 7))
    around = cases.add(lambda x: (x.T * np.arange(5)).relu()[1:].T, (5, 7))
    apart = cases.add(lambda x: x.T.reshape(5, 7).T, (5, 7))
    narrow = cases.add(lambda x: x.reshape(1, 16), (1, 2, 8), type="int2", port={"lanes": 16}, result_port={"lanes": 4})
    report = cases.run(tmp_path)
    kernels = {case: [layer["kernel"] for layer in layers_of(report, case)] for case in cases.outputs}
    assert kernels[merged] == ["swap"]
    assert kernels[gone] == ["elementwise"]
    assert "swap" not in kernels[around] + kernels[narrow]
    assert len(kernels[apart]) >= 2


def test_channels_last_cancels_the_transpose(tmp_path):
    model = single(lambda x: x.transpose(0, 2, 3, 1).reshape(1, -1), (1, 3, 5, 7))
    project = hlsgen.convert(model, tmp_path, channels_last=True)
    report = project.report().to_dict()
    assert (report["ports"][0]["lanes"], [layer["kernel"] for layer in report["layers"]]) == (3, ["elementwise"])
    x = np.arange(105).reshape(1, 3, 5, 7)
    np.testing.assert_array_equal(project.predict(x), x.transpose(0, 2, 3, 1).reshape(1, -1))


def test_the_last_beat_of_a_row_is_padded_with_zeros(tmp_path):
    hlsgen.convert(single(lambda x: x + 200, (1, 7, 3), "int8"), tmp_path, ports={"y": {"axis": 1, "lanes": 4}})
    beats = np.fromfile(tmp_path / "tb_data/y.bin", np.uint16).reshape(-1, 8)
    assert beats[:, :7].all()
    assert not beats[:, 7].any()


def test_stream_source_does_not_grow_and_large_tensors_run(tmp_path):
    sizes = []
    for side in (256, 2048):
        project = hlsgen.convert(single(lambda x: x.T, (side, side)), tmp_path / str(side), lanes=8)
        sizes.append(sum(path.stat().st_size for path in project.path.rglob("*") if path.suffix in (".h", ".cpp")))
    assert sizes[1] - sizes[0] < 100
    x = np.random.default_rng(0).integers(-999, 999, (2048, 2048), np.int16)
    np.testing.assert_array_equal(project.predict(x), x.T)

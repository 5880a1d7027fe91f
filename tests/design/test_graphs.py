import os

import numpy as np
import pytest
from support import IO_TYPES, Cases, concatenate, layers_of
from support.random_graphs import random_model, random_options

import hlsgen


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

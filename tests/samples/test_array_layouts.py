"""Equal arrays give equal results, however they lie in memory."""

import runpy

import numpy as np
import pytest
from support import single

import hlsgen
from hlsgen.passes.ports import Packing
from hlsgen.samples.encoding import pack

pytestmark = pytest.mark.filterwarnings("ignore:the matrix subclass")


class Table:
    """Gives its array as a pandas DataFrame does: by columns, and of objects if their types are nullable."""

    def __init__(self, values, dtype=None):
        self._values = np.array(values, dtype, order="F")

    def __array__(self, dtype=None, copy=None):
        return self._values


def unaligned(x):
    return np.frombuffer(b"\0" + x.tobytes(), x.dtype, offset=1).reshape(x.shape)


def swapped(x):
    return x.astype(x.dtype.newbyteorder())


LAYOUTS = {
    "by columns": np.asfortranarray,
    "backwards": lambda x: np.flip(np.flip(x).copy()),
    "with gaps": lambda x: np.repeat(x, 3, -1)[..., ::3],
    "big-endian": swapped,
    "big-endian by columns": lambda x: np.asfortranarray(swapped(x)),
    "unaligned and read-only": unaligned,
    "with an empty mask": lambda x: np.ma.array(np.asfortranarray(x), mask=False),
    "matrix": lambda x: np.matrix(x) if x.ndim == 2 else x,
    "table": Table,
    "table of objects": lambda x: Table(x, object),
}
DESIGNS = {
    "padded dma": ((7,), (5,), "fixed<16,6>", {"port_format": "dma", "lanes": 4}),
    "padded calls": ((7,), (5,), "float32", {"port_format": "bits", "frames_per_call": 2}),
    "channels last": ((1, 3, 5, 2), (), "int16", {"port_format": "bits", "channels_last": True, "frames_per_call": 3}),
}


def ramp(shape, dtype):
    return (np.arange(np.prod(shape)).reshape(shape) - 9).astype(dtype)


@pytest.mark.parametrize(("shape", "samples", "type", "options"), DESIGNS.values(), ids=DESIGNS)
def test_samples(tmp_path, shape, samples, type, options):
    project = hlsgen.convert(single(lambda x: x[..., ::-1].named("back"), shape, type), tmp_path, **options)
    host = runpy.run_path(str(tmp_path / "host/myproject_host.py"))
    for dtype in ("f8", "f4", "i2"):
        x = ramp((*samples, *shape), dtype)
        sent = project.pack(x)
        for name, layout in LAYOUTS.items():
            given = layout(x)
            for got in (project.predict(given), project.golden(given), project.trace(given)["back"]):
                np.testing.assert_array_equal(got, x[..., ::-1], err_msg=name)
            assert project.pack(given) == host["pack"](given) == sent, name
    np.testing.assert_array_equal(project.verify(LAYOUTS["big-endian by columns"](x)).outputs, x[..., ::-1])
    one = x[-1] if samples else x
    np.testing.assert_array_equal(project.predict(np.broadcast_to(one, (5, *shape))), [one[..., ::-1]] * 5)


def test_samples_in_the_verilog(tmp_path, open_tools):
    project, x = hlsgen.convert(single(lambda x: x + 1, (7,)), tmp_path, port_format="dma", lanes=4), ramp((5, 7), "i2")
    for name in ("big-endian by columns", "backwards"):
        np.testing.assert_array_equal(project.predict(LAYOUTS[name](x), simulator="rtl"), x + 1)


@pytest.mark.parametrize("name", [name for name in LAYOUTS if name != "table of objects"])
def test_received_words(tmp_path, name):
    project, y = hlsgen.convert(single(lambda x: x, (7,)), tmp_path, port_format="dma"), ramp((5, 7), "i2")
    np.testing.assert_array_equal(project.unpack(LAYOUTS[name](y)), y)


@pytest.mark.parametrize("frames", [1, 2])
def test_what_is_packed_for_a_port_can_go_to_c(frames):
    carried = pack(LAYOUTS["big-endian by columns"](ramp((5, 7), "i2")), Packing((0,), (7,), 7, None), frames)
    assert carried.flags.c_contiguous and carried.dtype.isnative


def test_weights_and_calibration_make_one_project(tmp_path):
    """With the same firmware, weights and tb_data."""

    def files(name, layout):
        weights, scales = layout(ramp((7, 3), "f8") / 7), layout(ramp((2, 3), "f8") / 3)
        model = single(lambda x: ((x @ weights) * scales).take(layout(np.array([2, 0])), 1), (2, 7), None)
        folder = hlsgen.convert(model, tmp_path / name, calibration=layout(ramp((5, 2, 7), "f8")), lanes=4).path
        return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    expected = files("plain", np.asarray)
    for name, layout in LAYOUTS.items():
        assert files(name, layout) == expected, name


def test_masked_values_are_refused(tmp_path):
    project = hlsgen.convert(single(lambda x: x, (3,)), tmp_path, port_format="dma")
    masked = np.ma.array([1, 2, 3], "i2", mask=[0, 1, 0])
    for use in (project.predict, project.golden, project.pack, project.unpack, lambda x: project.golden([x, x])):
        with pytest.raises(hlsgen.Error, match="some values are masked"):
            use(masked)
    with pytest.raises(hlsgen.Error, match="some values are masked"):
        single(lambda x: x * masked, (3,))

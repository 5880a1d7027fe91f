"""Whole networks against qonnx's executor. C simulation must equal the golden model for each.

usage: accuracy.py [FOLDER OF PUBLIC MODELS]
"""

import sys
import tempfile
from importlib.resources import files
from pathlib import Path

import numpy as np
import onnx

import hlsgen
from hlsgen.report.text import columns
from hlsgen.sim.source import SourceModel

QONNX_DATA = Path(str(files("qonnx"))) / "data/onnx"
EXPORTS = ("misc_ops", "mixer", "mbv3_se", "se56", "yolo5", "unet_bilinear", "unet_convt", "q_unet_convt")
EXPORTS += ("deepsets_masked", "gru_unrolled", "encoder", "vit", "part", "q_mha", "lstm", "gru")


def tensor_file(name):
    return onnx.numpy_helper.to_array(onnx.load_tensor(str(QONNX_DATA / name)))


def row(name, model, x, **options):
    """`x` has the samples of the one input, or of each input by its name."""
    with tempfile.TemporaryDirectory() as folder:
        project = hlsgen.convert(model, folder, **options)
        inputs = x if isinstance(x, dict) else dict.fromkeys(project.input_shapes, x)
        ours = project.verify(inputs).outputs
        (theirs,) = (
            SourceModel(project.path / "model/source.onnx", []).run(inputs, list(project.output_shapes)).values()
        )
    errors, largest = np.abs(ours - theirs), np.abs(theirs).max()
    same_class = f"{np.mean(ours.argmax(-1) == theirs.argmax(-1)):.1%}" if ours.ndim == 3 else "-"
    return [
        name,
        str(len(ours)),
        f"{errors.max():.2g}",
        f"{largest:.3g}",
        f"{np.mean(errors <= largest / 1000):.2%}",
        same_class,
    ]


def rows(public):
    rng = np.random.default_rng(0)

    def uniform(count, shape, low=0, high=1):
        return rng.uniform(low, high, (count, 1, *shape)).astype(np.float32)

    unit = Path(__file__).parent.parent / "tests/data/exports/shuffle_unit.brevitas.onnx"
    yield row("shuffle_unit", unit, uniform(200, (3, 8, 16), -4, 4))
    picture = tensor_file("bsd300x3-espcn/test_data/input_0.pb")[None]
    yield row("ESPCN, test image", QONNX_DATA / "bsd300x3-espcn/subpixel/quant_model.onnx", picture)
    digit = tensor_file("mnist-conv/test_data_set_0/input_0.pb")[None]
    samples = np.concatenate([digit, uniform(32, (1, 28, 28), 0, 255)])
    for label, x in (("test digit", digit), ("seeded", uniform(500, (1, 28, 28), 0, 255))):
        yield row(f"mnist-conv, {label}", QONNX_DATA / "mnist-conv/model.onnx", x, calibration=samples)
    if not public:
        return
    for name in ("TFC_1W1A", "TFC_2W2A"):
        yield row(name, public / f"{name}.onnx", uniform(200, (1, 28, 28)))
    yield row("kwsmlp_w3a3", public / "kwsmlp_w3a3.onnx", uniform(200, (1, 10, 49), -40, 40))
    yield row("branched_model_ch_last", public / "branched_model_ch_last.onnx", uniform(2, (256, 256, 3), -0.5, 0.5))
    jet, x = onnx.load(public / "qkeras_jettagging.onnx"), uniform(500, (16,), -2, 2)
    yield row("qkeras_jettagging", jet, x)
    jet.graph.output[0].name = jet.graph.node[-1].input[0]
    yield row("qkeras_jettagging, before the Softmax", jet, x)
    shape = (25, 25, 1)
    yield row(
        "conv2d_small_mp_keras",
        public / "conv2d_small_mp_keras.onnx",
        uniform(500, shape),
        calibration=uniform(32, shape),
    )


def export_rows():
    """PyTorch's and Brevitas' exports of whole networks, on inputs within 1 of zero."""
    rng, folder = np.random.default_rng(0), Path(__file__).parent.parent / "tests/data/exports/networks"
    for name in EXPORTS:
        model = onnx.load(next(folder.glob(f"{name}.*.onnx")))
        shape = [size.dim_value for size in model.graph.input[0].type.tensor_type.shape.dim]
        inputs = {"x": rng.uniform(-1, 1, (100, *shape)).astype(np.float32)}
        for mask in model.graph.input[1:2] if name in ("deepsets_masked", "part") else ():
            sizes = [size.dim_value for size in mask.type.tensor_type.shape.dim]
            counted = np.arange(sizes[1]) <= rng.integers(sizes[1], size=(100, 1))  # from the first point to all
            inputs["m"] = counted.reshape(100, *sizes).astype(np.float32)
        yield row(name, model, inputs)


if __name__ == "__main__":
    heading = ["model", "samples", "largest error", "largest output", "within 0.1% of that", "same class"]
    print(columns([heading, *rows(Path(sys.argv[1]) if sys.argv[1:] else None), *export_rows()]))

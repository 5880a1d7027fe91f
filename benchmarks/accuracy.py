"""How right whole networks are with default options, on samples that their conversion has not seen.

usage: accuracy.py [FOLDER OF PUBLIC MODELS] [models] [random] [time] [trade]
"""

import os
import subprocess
import sys
import tempfile
import warnings
from collections import Counter
from importlib.resources import files
from pathlib import Path

import numpy as np
from float_networks import FloatNetwork

import hlsgen
from hlsgen.frontends.onnx.front_end import OnnxFrontEnd
from hlsgen.lowering.precision.comparison import errors, scale_of
from hlsgen.lowering.precision.state import source_inputs
from hlsgen.report.text import columns
from hlsgen.sim.refusals import source_of

ROOT = Path(__file__).parent.parent
QONNX_DATA = Path(str(files("qonnx"))) / "data/onnx"
EXPORTS = ROOT / "tests/data/exports"
NETWORKS = sorted((EXPORTS / "networks").glob("*.onnx"))
EARLIER = "7ae569d"
"""The last release in which every float took one type."""
FORMER_TYPE = "fixed<16,6,RND_CONV,SAT>"
# The inputs' range, the number of samples, and how many others are given as calibration.
PUBLIC = {
    "TFC_1W1A": (0, 1, 200, 0),
    "TFC_2W2A": (0, 1, 200, 0),
    "kwsmlp_w3a3": (-40, 40, 200, 0),
    "branched_model_ch_last": (-0.5, 0.5, 2, 0),
    "qkeras_jettagging": (-2, 2, 500, 0),
    "conv2d_small_mp_keras": (0, 1, 500, 0),
    "espdl_mnist": (0, 1, 200, 0),
    "gtcrn_simple": (-1, 1, 20, 0),
    "yunet_s_320": (0, 255, 4, 4),
}
TIMED_PUBLIC = ("conv2d_small_mp_keras", "espdl_mnist", "yunet_s_320")
CACHES = {f"{name}_cache_out": f"{name}_cache" for name in ("conv", "tra", "inter")}
OPTIONS = {"gtcrn_simple": {"state": CACHES, "free_running": True}}
RANDOM_NETWORKS, RANDOM_SAMPLES = 500, 128


def error_of(project, inputs):
    """Of the golden model, in its worst output, as a share of that output's largest value or of a probability's 1."""
    ours, source = project.golden(inputs), source_of(project._contents)
    theirs = source.run(source_inputs(source, project._contents.graph, inputs), list(project.output_shapes))
    ours = ours if len(theirs) > 1 else dict.fromkeys(theirs, ours)
    return max(errors(ours[name], values).max() / scale_of(source, name, values) for name, values in theirs.items())


def uniform(rng, shapes, low, high, count):
    """An input called m is a mask, of the first few points."""
    inputs = {}
    for name, shape in shapes.items():
        inputs[name] = rng.uniform(low, high, (count, *shape)).astype(np.float32)
        if name == "m":
            counted = np.arange(np.prod(shape)) <= rng.integers(np.prod(shape), size=(count, 1))
            inputs[name] = counted.reshape(count, *shape).astype(np.float32)
    return inputs


def models(folder, public):
    yield ["model", "types from", "samples", "largest error"]
    listed = {path.stem: (path, -1, 1, 100, 0) for path in sorted(EXPORTS.rglob("*.onnx"))}
    listed["mnist-conv"] = QONNX_DATA / "mnist-conv/model.onnx", 0, 255, 500, 32
    listed["ESPCN"] = QONNX_DATA / "bsd300x3-espcn/subpixel/quant_model.onnx", 0, 1, 1, 0
    listed |= {name: (public / f"{name}.onnx", *row) for name, row in PUBLIC.items() if public}
    for name, (path, low, high, count, seen) in listed.items():
        rng = np.random.default_rng(0)
        try:
            calibration = uniform(rng, OnnxFrontEnd(path, {}).shapes, low, high, seen) if seen else None
            project = hlsgen.convert(path, folder, calibration=calibration, force=True, **OPTIONS.get(name, {}))
            error = f"{error_of(project, uniform(rng, project.input_shapes, low, high, count)):.2%}"
        except hlsgen.Error as refusal:
            yield [name, "-", "-", "refused"]
            print(refusal, file=sys.stderr)
            continue
        picked = project._contents.graph.picks.samples
        yield [name, "calibration" if seen else "made-up samples" if picked else "the model", str(count), error]


def random_networks(folder, _):
    yield ["calibration", "networks", "within 1%", "up to 2%", "further", "refused", "largest error"]
    for is_calibrated in (True, False):
        outcomes, worst = Counter(), 0
        for seed in range(RANDOM_NETWORKS):
            network = FloatNetwork(seed)
            seen, unseen = network.samples(RANDOM_SAMPLES), network.samples(RANDOM_SAMPLES)
            try:
                project = hlsgen.convert(network.model, folder, calibration=seen if is_calibrated else None)
                error = error_of(project, {"x": unseen})
            except hlsgen.Error as refusal:
                outcomes["refused"] += 1
                print(f"network {seed}: {refusal}", file=sys.stderr)
                continue
            outcomes["within" if error <= 0.01 else "near" if error <= 0.02 else "further"] += 1
            worst = max(worst, error)
            if error > 0.01:
                print(f"network {seed}: off by {error:.2%}", file=sys.stderr)
        counts = [str(outcomes[key]) for key in ("within", "near", "further", "refused")]
        yield [f"{RANDOM_SAMPLES} samples" if is_calibrated else "none", str(RANDOM_NETWORKS), *counts, f"{worst:.2%}"]


def conversion_time(folder, public):
    """CPU time of the whole command, with one thread for numpy: the best of two."""
    earlier = folder / "earlier"
    earlier.mkdir()
    archive = subprocess.run(["git", "archive", EARLIER], cwd=ROOT, capture_output=True, check=True).stdout
    subprocess.run(["tar", "-x", "-C", earlier], input=archive, check=True)
    for name in ("backends", "nnet_utils", "templates"):
        (earlier / name).rename(earlier / f"hlsgen_{name}")

    def seconds(model, path):
        start, words = os.times(), [sys.executable, "-m", "hlsgen", "convert", model, "-o", "p"]
        settings = os.environ | {"PYTHONPATH": str(path), "OPENBLAS_NUM_THREADS": "1"}
        with tempfile.TemporaryDirectory() as place:
            subprocess.run(words, cwd=place, env=settings, capture_output=True, check=True)
        return os.times().children_user + os.times().children_system - start.children_user - start.children_system

    yield ["model", f"{EARLIER}, s", "now, s", "ratio"]
    timed = [path for path in NETWORKS if not path.name.startswith("q_")]
    for model in timed + [public.resolve() / f"{name}.onnx" for name in TIMED_PUBLIC if public]:
        before, now = np.min([[seconds(model, path) for path in (earlier, ROOT)] for _ in range(2)], axis=0)
        yield [model.name.split(".")[0], f"{before:.2f}", f"{now:.2f}", f"{now / before:.2f}"]


def trade(folder, _):
    yield ["option", "largest error", "LUTs", "DSPs", "weight bits"]
    model = EXPORTS / "networks/resnet8.dynamo.onnx"
    inputs = uniform(np.random.default_rng(0), OnnxFrontEnd(model, {}).shapes, -1, 1, 100)
    for key, value in (*(("accuracy", each) for each in (0.1, 0.03, 0.01, 0.003, 0.001)), ("precision", FORMER_TYPE)):
        project = hlsgen.convert(model, folder, **{key: value})
        layers = project._contents.manifest.layers
        sizes = [sum(layer.resources[kind] for layer in layers) for kind in ("lut", "dsp")]
        sizes.append(sum(layer.weight_bits for layer in layers))
        yield [f"{key}={value}", f"{error_of(project, inputs):.2%}", *(f"{size:,}" for size in sizes)]


TABLES = {"models": models, "random": random_networks, "time": conversion_time, "trade": trade}

if __name__ == "__main__":
    warnings.simplefilter("ignore", hlsgen.DesignWarning)
    public = next((Path(word) for word in sys.argv[1:] if word not in TABLES), None)
    for name in [word for word in sys.argv[1:] if word in TABLES] or TABLES:
        with tempfile.TemporaryDirectory() as folder:
            print(columns(list(TABLES[name](Path(folder), public))), end="\n\n", flush=True)

"""How CPU time and memory grow with the job, and how quickly the command starts."""

import resource
import subprocess
import sys
import tempfile
import warnings

import numpy as np
from check_loop import apart, cpu_seconds
from manual import show

import hlsgen
from hlsgen.report.text import columns


def transpose(rows, length):
    x = hlsgen.Input("x", (rows, length), "fixed<16,6>")
    return hlsgen.Model([x], x.T)


def chain(layers):
    """Layers that cannot merge: every fifth is a transpose, and the rest are copies and elementwise steps."""
    y = x = hlsgen.Input("x", (12, 20), "fixed<16,6>")
    steps = [
        lambda y: y.T,
        lambda y: y.reshape(12, 20)[::-1],
        lambda y: y * 3,
        lambda y: y + 1,
        lambda y: y.astype("fixed<16,6>"),
    ]
    for at in range(layers):
        y = steps[at % len(steps)](y)
    return hlsgen.Model([x], y)


def shuffled(x):
    return x.take(np.random.default_rng(0).permutation(x.shape[0]), 0)


# For each planner: a job, its shape at the smaller size, and its options.
PLANNED = {
    "Relu": (lambda x: x.relu(), (200_000,), {}),
    "flip": (lambda x: x.flip(0), (200_000,), {}),
    "roll": (lambda x: x.roll(60_001, 0), (200_000,), {}),
    "mirrored pad": (lambda x: x.pad(3, "reflect"), (200_000,), {}),
    "strided slice": (lambda x: x[1::3], (200_000,), {}),
    "random order of rows": (shuffled, (20_000, 4), {}),
    "random order of elements": (shuffled, (20_000,), {}),
    "FIFOs of a skip": (lambda x: x - x.max(0, keepdims=True), (20_000, 8), {"lanes": 1}),
    "forced FIFOs": (lambda x: x - x.max(1, keepdims=True), (20_000, 8), {"lanes": 1, "fifo_depth": 12}),
}


def convert_only(job, factor):
    """CPU seconds and peak megabytes, after a small job has brought in the modules."""
    function, (first, *others), options = PLANNED[job]
    with tempfile.TemporaryDirectory() as folder:
        for length in (1000, first * factor):
            start, x = cpu_seconds(), hlsgen.Input("x", (length, *others), "fixed<16,6>")
            hlsgen.convert(hlsgen.Model([x], function(x)), folder, **options)
        return cpu_seconds() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def planner_table():
    rows = [["convert", "shape", "CPU time", "peak memory", "at ten times the size", "peak memory"]]
    for job, (_, shape, _) in PLANNED.items():
        results = [apart(convert_only, job, factor) for factor in (1, 10)]
        figures = [text for seconds, megabytes in results for text in (f"{seconds:.2f} s", f"{megabytes:.0f} MB")]
        rows.append([job, " x ".join(map(str, shape)), *figures])
    return columns(rows)


def convert_and_simulate(make, *sizes):
    """CPU seconds, and the peak megabytes of this process or of the compiler."""
    convert = hlsgen.convert
    warnings.simplefilter("ignore", hlsgen.DesignWarning)  # the largest does not fit the default part
    start = cpu_seconds()
    with tempfile.TemporaryDirectory() as folder:
        project = convert(make(*sizes), folder)
        x = np.random.default_rng(0).random(project.input_shapes["x"], np.float32)
        np.testing.assert_array_equal(project.predict(x), project.golden(x))
    peak = max(resource.getrusage(who).ru_maxrss for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return cpu_seconds() - start, peak / 1024


def start_up(*words):
    def once():
        start = cpu_seconds()
        subprocess.run([sys.executable, *words], check=True, stdout=subprocess.DEVNULL)
        return cpu_seconds() - start

    return min(once() for _ in range(7))


def main():
    rows = [["Convert, compile, simulate and compare", "CPU time", "Peak memory"]]
    for label, make, jobs in (
        ("transpose", transpose, [(256, 256), (2560, 256), (4096, 4096)]),
        ("layers", chain, [(50,), (500,)]),
    ):
        results = [apart(convert_and_simulate, make, *sizes) for sizes in jobs]
        seconds, megabytes = (", ".join(f"{x[at]:.{digits}f}" for x in results) for at, digits in ((0, 1), (1, 0)))
        sizes = ", ".join(" x ".join(map(str, each)) for each in jobs)
        rows.append([f"{sizes} {label}", f"{seconds} s", f"{megabytes} MB"])
    show("growth", rows)
    print(planner_table())
    ours, numpy = start_up("-m", "hlsgen", "--help"), start_up("-c", "import numpy")
    print(f"\nhlsgen --help: {ours * 1000:.0f} ms, {ours / numpy:.2f}x a bare import of numpy ({numpy * 1000:.0f} ms)")


if __name__ == "__main__":
    main()

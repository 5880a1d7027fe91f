"""Products side by side in one model, with samples at the extremes."""

import numpy as np

import hlsgen
from hlsgen.types import parse_type


def extremes(type, shape, count=40):
    """Samples of which the first are all lowest and all highest, and many others mix the two."""
    type, rng = parse_type(type), np.random.default_rng([count, *shape])
    x = rng.integers(type.low, type.high, (count, *shape), endpoint=True)
    x[: count // 2] = rng.choice([type.low, type.high], (count // 2, *shape))
    x[0], x[1] = type.low, type.high
    return x


def products_model(cases):
    """Each case is the type of a vector, and a matrix or the type and shape of one. Also gives samples and results."""
    inputs, outputs, samples, expected = [], {}, {}, {}
    for at, (type, matrix) in enumerate(cases):
        values = matrix
        if isinstance(matrix, tuple):
            values = samples[f"w{at}"] = np.roll(extremes(*matrix), 1, 0)
            inputs.append(matrix := hlsgen.Input(f"w{at}", matrix[1], matrix[0]))
        samples[f"x{at}"] = extremes(type, (2, matrix.shape[0]))
        inputs.append(hlsgen.Input(f"x{at}", (2, matrix.shape[0]), type))
        outputs[f"y{at}"], expected[f"y{at}"] = inputs[-1] @ matrix, samples[f"x{at}"] @ values
    return hlsgen.Model(inputs, outputs), samples, expected


def check(project, samples, expected, **how):
    for name, got in project.predict(samples, **how).items():
        np.testing.assert_array_equal(got, expected[name], name)

"""Keras models of many small cases, and their results with no compiler."""

import numpy as np

from hlsgen.graph import golden
from hlsgen.samples.encoding import encode_inputs
from support.oracles import graph_of


def keras_form(tensors):
    return tensors if len(tensors) > 1 else tensors[0]


def model_of(keras, function, *shapes):
    inputs = [keras.Input(shape, name=f"x{at}") for at, shape in enumerate(shapes)]
    return keras.Model(keras_form(inputs), function(*inputs))


def samples_for(model, count=48, spread=1.0, seed=0):
    rng = np.random.default_rng(seed)
    return [rng.normal(scale=spread, size=(count, *x.shape[1:])).astype("f4") for x in model.inputs]


def shake(model, seed=0):
    """Biases, gains and statistics start as zeros and ones, which would hide a mistake."""
    rng = np.random.default_rng(seed)
    for weight in model.weights:
        if weight.name in ("bias", "beta", "bn_beta", "moving_mean", "alpha") and weight.shape:
            weight.assign(rng.normal(scale=0.4, size=weight.shape))
        elif weight.name in ("gamma", "bn_gamma", "moving_variance", "scale"):
            weight.assign(rng.uniform(0.5, 1.5, weight.shape))
    return model


def both_results(keras, model, data, **options):
    """For each output, the golden model's values and Keras's."""
    graph = graph_of(model, **options)
    codes, _ = encode_inputs(graph, {name: x[:, None] for name, x in zip(graph.inputs, data, strict=True)})
    ours = golden.run(graph, codes)
    theirs = keras.tree.flatten(model(keras_form(data)))
    return [
        (x.type.values(ours[name])[:, 0], keras.ops.convert_to_numpy(y))
        for (name, x), y in zip(graph.outputs.items(), theirs, strict=True)
    ]


def assert_exact(keras, model, data, **options):
    for ours, theirs in both_results(keras, model, data, **options):
        assert len(np.unique(theirs)) > 1
        np.testing.assert_array_equal(ours, theirs)

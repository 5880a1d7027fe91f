"""Small quantized networks with seeded weights, and scales that are no powers of two."""

import numpy as np

from support import node, onnx_model


def quant(source, result, scale, bits, zero_point=0.0, **attributes):
    """A Quant node and its constants."""
    constants = {f"{result}_scale": scale, f"{result}_zero": zero_point * 1.0, f"{result}_bits": float(bits)}
    return node("Quant", [source, *constants], result, **{"signed": 1, "narrow": 0} | attributes), constants


def _layer(rng, op, source, name, weights, bits=None, **attributes):
    """Quantized weights, and with `bits` a batch normalization, a Relu and a quantizer after them."""
    outputs, per_output = weights[0], (weights[0],) + (1,) * (len(weights) - 1)
    steps = [
        (None, {f"{name}_w": rng.normal(size=weights) / np.sqrt(np.prod(weights[1:]))}),
        quant(f"{name}_w", f"{name}_q", rng.uniform(0.02, 0.06, per_output), 4, narrow=1),
        (node(op, [source, f"{name}_q"], f"{name}_sum" if bits else name, name=name, **attributes), {}),
    ]
    if bits:
        statistics = [rng.normal(size=outputs), *rng.normal(size=(2, outputs)) / 4, rng.uniform(0.2, 1, outputs)]
        constants = {f"{name}_bn{at}": values for at, values in enumerate(statistics)}
        steps += [
            (node("BatchNormalization", [f"{name}_sum", *constants], f"{name}_normal"), constants),
            (node("Relu", f"{name}_normal", f"{name}_relu"), {}),
            quant(f"{name}_relu", f"{name}_out", 2.3 / 2**bits, bits, signed=0),
        ]
    return steps


def _model(steps, shape, output):
    constants = {name: value for _, own in steps for name, value in own.items()}
    return onnx_model([each for each, _ in steps if each], {"x": shape}, [output], constants, opset=13)


def quantized_mlp():
    rng = np.random.default_rng(0)
    steps = _layer(rng, "Gemm", "x", "fc0", (32, 24), 2, transB=1) + _layer(
        rng, "Gemm", "fc0_out", "fc1", (16, 32), 6, transB=1
    )
    return _model(steps + _layer(rng, "Gemm", "fc1_out", "fc2", (5, 16), transB=1), (1, 24), "fc2")


def quantized_cnn():
    rng = np.random.default_rng(1)
    steps = [
        quant("x", "codes", 0.011, 8),
        *_layer(rng, "Conv", "codes", "conv0", (8, 3, 3, 3), 4, pads=[1, 1, 1, 1]),
        (node("MaxPool", "conv0_out", "pooled", kernel_shape=[2, 2], strides=[2, 2]), {}),
        *_layer(rng, "Conv", "pooled", "conv1", (6, 8, 3, 3), 2),
        (node("Flatten", "conv1_out", "flat"), {}),
        *_layer(rng, "Gemm", "flat", "fc", (7, 6 * 3 * 4), transB=1),
    ]
    return _model(steps, (1, 3, 10, 12), "fc")


def plain(*args, **attributes):
    """A node with no constants of its own, in the form that `quant` gives."""
    return node(*args, **attributes), {}


def chain(layers, shape, opset=13, **constants):
    """A model from `x` to `y`, of nodes and their constants."""
    constants |= {name: value for _, own in layers for name, value in own.items()}
    return onnx_model([each for each, _ in layers], {"x": shape}, constants=constants, opset=opset)

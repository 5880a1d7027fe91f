"""Seeded float networks whose features, weights and gains differ by up to six orders of magnitude."""

import numpy as np
from onnx import TensorProto, helper, numpy_helper

ACTIVATIONS = ("Relu", "Relu", "LeakyRelu", "Tanh", "Sigmoid", "Elu", "Identity")


class FloatNetwork:
    """A few dense or convolutional layers. Half of the networks undo their scales, as trained ones do."""

    def __init__(self, seed):
        self.rng = rng = np.random.default_rng(seed)
        self.orders, self.is_trained = rng.uniform(0, 6), rng.random() < 0.5
        self.nodes, self.constants = [], []
        self.pixels = (5, 5) if rng.random() < 0.3 else ()
        channels = int(rng.integers(2, 12))
        self.shape = (1, channels, *self.pixels)
        self.deviation = self.sizes(channels)
        self.mean = self.deviation * rng.normal(size=channels) * rng.choice([0, 1, 5])
        x, sizes = "x", np.hypot(self.deviation, self.mean)
        if rng.random() < 0.4:
            x = self.add("Div", self.add("Sub", x, self.by_channel(self.mean)), self.by_channel(self.deviation))
            sizes = np.ones(channels)
        for _ in range(rng.integers(1, 5)):
            x, sizes = self.layer(x, sizes)
        if self.pixels:
            x = self.add("Flatten", self.add(rng.choice(["GlobalAveragePool", "GlobalMaxPool"]), x))
            self.pixels = ()
        x, _ = self.product(x, sizes)
        self.is_probability = rng.random() < 0.25
        self.add("Softmax" if self.is_probability else "Identity", x, result="y")
        ports = [[helper.make_tensor_value_info(n, TensorProto.FLOAT, s)] for n, s in (("x", self.shape), ("y", None))]
        graph = helper.make_graph(self.nodes, "random", *ports, self.constants)
        self.model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=10)

    def samples(self, count):
        noise = self.rng.normal(size=(count, *self.shape))
        spread = (-1, *(1,) * (len(self.shape) - 2))
        return (self.mean.reshape(spread) + self.deviation.reshape(spread) * noise).astype(np.float32)

    def sizes(self, count):
        return 10 ** self.rng.uniform(-self.orders / 2, self.orders / 2, count)

    def by_channel(self, values):
        return values.reshape(-1, *(1,) * len(self.pixels))

    def add(self, op, *operands, result=None, **attributes):
        names = []
        for each in operands:
            if not isinstance(each, str):
                self.constants.append(numpy_helper.from_array(each.astype(np.float32), f"c{len(self.constants)}"))
            names.append(each if isinstance(each, str) else self.constants[-1].name)
        result = result or f"{op}{len(self.nodes)}"
        self.nodes.append(helper.make_node(str(op), names, [result], **attributes))
        return result

    def product(self, x, sizes, outputs=None):
        """Gives the result, and about how large each of its channels is."""
        rng, taps = self.rng, (3, 3) if self.pixels else ()
        outputs = outputs or int(rng.integers(2, 12))
        columns = 1 / sizes if self.is_trained else self.sizes(len(sizes))
        weights = rng.normal(size=(outputs, len(sizes), *taps)) / np.sqrt(len(sizes) * np.prod(taps))
        weights *= self.by_channel(columns)
        weights *= self.by_channel(self.sizes(outputs) if rng.random() < 0.5 else np.ones(outputs))[:, None]
        sizes = np.sqrt(((weights * self.by_channel(sizes)) ** 2).reshape(outputs, -1).sum(1))
        bias = rng.normal(size=outputs) * sizes / 2
        if self.pixels:
            return self.add("Conv", x, weights, bias, pads=[1] * 4), sizes
        if rng.random() < 0.5:
            return self.add("Gemm", x, weights, bias, transB=1), sizes
        return self.add("Add", self.add("MatMul", x, weights.T), bias), sizes

    def layer(self, x, sizes):
        rng, skips = self.rng, self.rng.random() < 0.2
        y, own = self.product(x, sizes, len(sizes) if skips else None)
        kind, gains = rng.random(), self.sizes(len(own)) if rng.random() < 0.5 else np.ones(len(own))
        if kind < 0.4:
            offsets = rng.normal(size=(2, len(own))) / 2
            y, own = self.add("BatchNormalization", y, gains, offsets[0] * gains, offsets[1] * own, own**2), gains
        elif kind < 0.6:
            y, own = self.add("Mul", y, self.by_channel(gains)), own * gains
        activation = rng.choice(ACTIVATIONS)
        y, own = self.add(activation, y), np.minimum(own, 1) if activation == "Tanh" else own
        own = np.ones(len(own)) if activation == "Sigmoid" else own
        if rng.random() < 0.2:
            gains = self.sizes(len(own))
            y, own = self.add("Mul", y, self.by_channel(gains)), own * gains
        return (self.add("Add", x, y), np.hypot(own, sizes)) if skips else (y, own)

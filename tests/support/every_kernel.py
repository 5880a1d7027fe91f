"""One model that holds every kernel which moves data."""

import numpy as np

import hlsgen
from support import (
    Cases,
    concatenate,
    copy,
)


def add_narrow_cases(cases):
    """With so few lanes these take more than wiring."""
    two = {"port": {"lanes": 2}, "result_port": {"lanes": 2}}
    cases.add(lambda x: x.T, (6, 6), **two)
    cases.add(lambda x: x[np.array([7, 2, 9, 0, 11, 4, 1, 8, 3, 10, 6, 5])], (12,), **two)
    cases.add(lambda a, b: concatenate([a, b], 0).pad(((1, 0), (0, 0))), (5, 4), (7, 4), **two)
    cases.add(lambda x: x[:2], (9, 2), **two)


def add_indexed_cases(cases):
    """With indices of two bits, so that all are in range."""
    table = np.arange(8).reshape(4, 2) ** 2

    def add(built, in_numpy, *shapes, type):
        cases.add(lambda *xs: (built if isinstance(xs[0], hlsgen.Tensor) else in_numpy)(*xs), *shapes, type=type)

    cases.add(lambda x, at: x[at], (4, 2), (5,), type=["int8", "uint2"])
    add(lambda at: hlsgen.take(table, at, 0), lambda at: table[at], (5,), type="uint2")
    add(lambda x: hlsgen.top_k(x, 2), lambda x: -np.sort(-x)[:, :2], (2, 5), type="int8")
    add(
        lambda x, at: hlsgen.scatter(np.zeros((4, 2), int), at, x, reduce="sum"),
        lambda x, at: np.eye(4, dtype=int)[at].T @ x,
        (5, 2),
        (5,),
        type=["int8", "uint2"],
    )


def every_kernel():
    cases = Cases()
    cases.add(lambda x: x.T, (3, 8), type="fixed<12,4,RND,SAT_SYM>")
    cases.add(lambda x: x.T, (6, 2), type="uint64", result_port={"lanes": 6})
    cases.add(lambda x: x.transpose(1, 0, 2)[::-1].max(2), (5, 3, 2), type="float32")
    cases.add(lambda x: x.pad(((1, 0), (1, 2)), constant_values=-0.0).argmin(0), (3, 5), type="float16")
    cases.add(lambda x: x.min(0), (3, 4), type="bool", port={"lanes": 1})
    cases.add(lambda a, b: copy(a, b, (3, 4), (1, 1), (0, 1), True), (2, 3), (4, 6), type=["int3", "ufixed<5,1>"])
    cases.add(lambda x: concatenate([x, x.flip(1)], 1).argmax(0), (3, 4), port={"lanes": 1})
    cases.add(
        lambda x: (x - x.sum(0) * np.arange(6)).clip(-9, 99999), (3, 6), port={"lanes": 2}, result_port={"lanes": 3}
    )
    cases.add(lambda x: x.mean(1), (2, 7), type="int40", tolerance=1 / 16)
    cases.add(lambda a, b: a @ b.T, (2, 3), (4, 3), type=["int7", "ufixed<5,1>"])
    cases.add(lambda x: x.take([0, 0, 1, 2, 2], 0), (3, 9), port={"lanes": 1}, result_port={"lanes": 1})
    add_narrow_cases(cases)
    return cases

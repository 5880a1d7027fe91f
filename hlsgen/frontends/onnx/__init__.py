"""The ONNX and QONNX reader."""

from . import (  # noqa: F401  (they fill the table of operators)
    attention,
    copy,
    elementwise,
    functions,
    logic,
    network,
    normalization,
    permute,
    products,
    quantize,
    recurrent,
    reduce,
    resize,
)
from .operators import composed, indexed, integer  # noqa: F401

"""The ONNX and QONNX reader."""

from .operators import (  # noqa: F401  (they fill the table of operators)
    attention,
    composed,
    copy,
    elementwise,
    functions,
    indexed,
    integer,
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

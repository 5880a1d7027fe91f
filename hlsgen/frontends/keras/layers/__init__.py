"""The rules for each class of layer."""

from . import (  # noqa: F401  (they fill the table of rules)
    activations,
    attention,
    hgq,
    merging,
    moving,
    normalization,
    operations,
    pooling,
    products,
    qkeras,
    recurrent,
)

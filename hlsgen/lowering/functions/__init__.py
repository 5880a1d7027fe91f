"""Functions that fixed point cannot have exactly: tables, powers, Softmax and normalizations."""

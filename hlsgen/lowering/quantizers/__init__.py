"""Quantizers and comparisons, as exact steps on the codes before them."""

"""Kernels that add, multiply or compare across elements."""

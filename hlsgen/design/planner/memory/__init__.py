"""Decides what goes into external memory, and joins the kernels that use it."""

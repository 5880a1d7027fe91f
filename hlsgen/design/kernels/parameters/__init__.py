"""Kernels that hold what the host sets while the design runs."""

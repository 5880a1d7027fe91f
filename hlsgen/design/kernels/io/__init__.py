"""Kernels that join the others to ports, to memory and to several readers."""

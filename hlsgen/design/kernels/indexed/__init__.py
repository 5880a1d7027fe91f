"""Kernels that take addresses from data, or that find indices. No value has a say in when they move a beat."""

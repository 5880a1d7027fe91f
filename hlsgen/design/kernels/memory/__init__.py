"""Kernels between streams and external memory."""

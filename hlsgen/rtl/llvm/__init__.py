"""Compiles the firmware to LLVM's IR, and reads the kernels and their streams from that."""

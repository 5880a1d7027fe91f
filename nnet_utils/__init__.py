"""The C++ kernels, platforms and simulation headers that projects are built from."""

"""From a project's C++ to Verilog, its simulation, its area and its clock, with open tools.

llvm/ reads each kernel into a graph of dataflow/, and xls/ pipelines that. verilog.py joins the kernels, and run/
simulates and synthesizes the result. package.py exports it.
"""

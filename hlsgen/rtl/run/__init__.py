"""Runs the tools on the Verilog: the simulators, Yosys and nextpnr."""

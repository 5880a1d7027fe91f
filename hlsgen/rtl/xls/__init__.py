"""Pipelines an iteration's graph with XLS, into one Verilog module."""

"""Elementwise layers, as the statements that end a kernel."""

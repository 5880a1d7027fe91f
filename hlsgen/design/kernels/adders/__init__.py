"""Products with a constant matrix as graphs of shifts and adds."""

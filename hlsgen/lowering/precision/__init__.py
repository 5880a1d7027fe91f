"""Types for what a model leaves as floats."""

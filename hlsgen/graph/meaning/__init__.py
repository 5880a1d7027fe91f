"""What a Python or YAML model means in real numbers."""

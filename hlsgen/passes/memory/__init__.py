"""Rewrites a graph so that its ports, its large blocks and its weights go through external memory."""

"""Gathers and scatters with indices from data, for every front end."""

"""A run: stopping it, holding and redoing results, and recording it."""

"""Answers that are worked out from the model alone."""

"""Keeping a look, which is any reading of variables or templates for the user, from changing the run."""

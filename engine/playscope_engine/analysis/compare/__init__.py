"""Comparing two sides, each a recording or a project without a run."""

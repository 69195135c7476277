"""Stepping through a recording, which may come from anyone."""

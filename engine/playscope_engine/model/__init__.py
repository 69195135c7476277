"""Layers, edits, stops and tasks as plain data, and the `Target` and `Scope` that commands look at."""

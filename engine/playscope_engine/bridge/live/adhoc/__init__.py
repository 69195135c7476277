"""`shell` and `module`: acting on a host at a stop, the way the current task would."""

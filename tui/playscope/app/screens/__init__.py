"""The debugger's screen, and what opens over it."""

"""What opens over the debugger's screen."""

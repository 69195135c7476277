"""The state between commands, and a handler for each command."""

"""The panes and bars of the TUI."""

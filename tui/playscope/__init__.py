"""The UI process: the command line, the TUI, the plain prompt and scripts.

Private. Every module here may change between releases; the public interfaces are the command line,
the console commands, their JSON and the stored formats.
"""

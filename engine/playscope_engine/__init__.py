"""The runner process: hooks ansible-core and answers commands.

Private. Every module here may change between releases; the public interfaces are the command line,
the console commands, their JSON and the stored formats.
"""

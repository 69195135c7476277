"""The command line, and the clients without a screen."""

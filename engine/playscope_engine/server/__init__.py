"""The channel to the session host, and the way from a request to its answer."""

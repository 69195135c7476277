"""`playscope learn`: lessons that are played against a real run."""

"""A project without a run as one side of a comparison."""

"""A project without a run, for `why`, `inspect` and `shadowed`."""

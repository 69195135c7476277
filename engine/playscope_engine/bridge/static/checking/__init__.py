"""`check`: the findings of a whole project, without a run."""

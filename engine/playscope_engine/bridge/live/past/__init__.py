"""Looking at the earlier tasks of a live run."""

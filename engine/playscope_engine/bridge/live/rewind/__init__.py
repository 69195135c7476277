"""Taking hosts back to an earlier task of the running batch."""

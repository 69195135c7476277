"""Where a project defines and reads its variables, found from the text of its files."""

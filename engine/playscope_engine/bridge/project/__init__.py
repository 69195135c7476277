"""What a run and a look without one share: tasks, scopes, and searching the project."""

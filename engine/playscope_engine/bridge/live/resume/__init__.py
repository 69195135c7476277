"""`--resume` and `restart`: an earlier run's results stand for the tasks that are the same."""

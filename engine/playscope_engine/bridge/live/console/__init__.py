"""The commands that need a live run's Ansible."""

"""Watching Ansible load and merge variables, to know where each comes from."""

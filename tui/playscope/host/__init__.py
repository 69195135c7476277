"""The session host: it owns the runner, its terminal and the event log. No Textual, and no Ansible."""

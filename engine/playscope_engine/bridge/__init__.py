"""Everything that imports Ansible."""

"""`playscope wrap`: being there when another program starts `ansible-playbook`."""

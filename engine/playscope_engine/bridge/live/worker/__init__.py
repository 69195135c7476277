"""What runs inside Ansible's workers."""

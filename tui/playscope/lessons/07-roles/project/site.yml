- name: Backups
  hosts: db
  gather_facts: false
  vars:
    keep: 14
  roles:
    - role: backup
      hour: 4

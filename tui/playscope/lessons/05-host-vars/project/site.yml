- name: Databases
  hosts: db
  gather_facts: false
  tasks:
    - name: Limit the connections
      debug:
        msg: up to {{ max_clients }}

    - name: Check the version
      assert:
        that: pg_version >= 16

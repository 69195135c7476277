- name: Shop
  hosts: web
  gather_facts: false
  tasks:
    - name: Size the cache
      debug:
        msg: "{{ domain }}: {{ cache_mb }} MB"

    - name: Check the database
      assert:
        that: db_host != 'localhost'

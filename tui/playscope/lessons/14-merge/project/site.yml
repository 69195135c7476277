- name: Shop
  hosts: web
  gather_facts: false
  tasks:
    - name: Show the settings
      debug: {var: db}

    - name: Check the encryption
      assert:
        that: db.sslmode is undefined

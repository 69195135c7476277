- name: Shop
  hosts: web
  gather_facts: false
  tasks:
    - name: Show the settings
      debug: {var: db}

    - name: Connect
      debug:
        msg: "{{ db.host }}:{{ db.port }}"

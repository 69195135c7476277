- hosts: web
  gather_facts: false
  tasks:
    - name: Gather
      app_facts:
    - name: Report
      debug: {var: version}
    - name: Choose the target
      set_fact: {version: v3}
    - name: Gather again
      app_facts:
    - name: Upgrade
      debug: {var: version}
      register: version
    - name: Check the version
      assert:
        that: version is string

- hosts: web
  gather_facts: false
  tasks:
    - name: Gather
      app_facts:
    - name: Report
      debug: {var: release}
    - name: Choose the target
      set_fact: {release: v3}
    - name: Gather again
      app_facts:
    - name: Upgrade
      debug: {var: release}
      register: release
    - name: Check the release
      assert:
        that: release is string

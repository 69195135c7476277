- hosts: web1
  gather_facts: false
  vars: {stage: compile}
  tasks:
    - name: Number the build
      set_fact: {build: 42}
- hosts: web
  gather_facts: false
  vars: {build: 7}
  tasks:
    - name: Deploy
      debug: {var: build}
    - name: Check the build
      assert:
        that: build | int == hostvars.web1.build

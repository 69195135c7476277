- name: Deploy the shop
  hosts: all
  gather_facts: false
  vars:
    release: "2.4.1"
  roles:
    - base
    - role: webapp
      when: "'web' in group_names"

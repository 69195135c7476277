- hosts: web
  gather_facts: false
  vars:
    wipe: false
    data: "{{ 'wiped' if wipe else 'kept' }}"
    copies: "{{ 'made' if backup | bool else 'skipped' }}"
  tasks:
    - name: Plan
      debug: {msg: "data {{ data }}, copies {{ copies }}"}
    - name: Check the data
      assert:
        that: data == 'kept'

- hosts: web
  gather_facts: false
  tasks:
    - name: Choose the region
      set_fact: {region: south}
    - name: Scale
      debug:
        msg:
          - "{{ region }}"
          - "{{ replicas * 2 }}"
    - name: Check the count
      assert:
        that: replicas is number

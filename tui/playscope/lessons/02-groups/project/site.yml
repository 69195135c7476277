- name: Base system
  hosts: all
  gather_facts: false
  tasks:
    - name: Set the time server
      debug:
        msg: server {{ ntp_server }}

    - name: Check the mirror
      assert:
        that: "'retired' not in mirror"

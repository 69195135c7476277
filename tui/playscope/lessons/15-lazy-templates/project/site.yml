- hosts: web
  gather_facts: false
  tasks:
    - name: Unpack
      debug: {var: folder}
    - name: Remember the folder
      set_fact:
        previous: "{{ folder }}"
    - name: Choose the next release
      set_fact: {release: v3}
    - name: Switch over
      debug: {var: previous}
    - name: Publish the address
      debug:
        msg: Open {{ url }}

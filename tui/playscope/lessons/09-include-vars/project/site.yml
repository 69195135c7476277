- hosts: web
  gather_facts: false
  vars: {package: httpd}
  tasks:
    - name: Announce
      debug: {var: package}
    - name: Load Debian's names
      include_vars: vars/debian.yml
    - name: Install
      vars: {package: nginx}
      debug: {var: package}
    - name: Check the folder
      assert:
        that: docroot is match('/srv/')

- hosts: web
  gather_facts: false
  vars_files:
    - vars/common.yml
    - vars/release.yml
  vars:
    app_user: deploy
    channel: nightly
  tasks:
    - name: Create the account
      debug:
        msg: "{{ app_user }}, {{ channel }}"

    - name: Check the disk quota
      assert:
        that: quota_gb >= 100

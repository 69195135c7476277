- name: Logging
  hosts: web
  gather_facts: false
  tasks:
    - name: Set the log level
      debug:
        msg: level {{ log_level }}

    - name: Check the audit trail
      assert:
        that: keep_days >= 365
      when: "'audit' in group_names"

- name: Write the database settings
  ansible.builtin.copy:
    dest: "deployed/{{ inventory_hostname }}.db"
    content: "schema = {{ schema }}\n"
    mode: "0644"

- name: Announce the upgrade
  ansible.builtin.debug:
    msg: "Upgrading {{ inventory_hostname }}"

- name: Check the shop's health
  ansible.builtin.command: grep v2 deployed/{{ inventory_hostname }}.db
  changed_when: false

- name: Take the lock
  ansible.builtin.command: mkdir {{ lock }}

- name: Release the lock
  ansible.builtin.command: rmdir {{ lock }}

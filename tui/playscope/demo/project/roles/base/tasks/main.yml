- name: Work out the server name
  ansible.builtin.set_fact:
    server_name: "{{ inventory_hostname }}.{{ domain }}"

- name: Announce the release
  ansible.builtin.debug:
    msg: "Deploying {{ release }} to {{ server_name }}"

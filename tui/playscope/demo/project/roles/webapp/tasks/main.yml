- name: Check the port
  ansible.builtin.assert:
    that: app_port > 1024
    fail_msg: "User {{ app_user }} may not listen on port {{ app_port }}"
    quiet: true

- name: Write the configuration
  ansible.builtin.template:
    src: shop.conf.j2
    dest: "deployed/{{ inventory_hostname }}.conf"
    mode: "0644"
  notify: Restart the shop

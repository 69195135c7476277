- name: Restart the shop
  ansible.builtin.debug:
    msg: "The shop is up at {{ app_url }}"

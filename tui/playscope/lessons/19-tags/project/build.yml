- name: Build
  set_fact: {built: v2}

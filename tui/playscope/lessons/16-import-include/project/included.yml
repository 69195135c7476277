- name: Restart by include
  debug: {var: service}

- name: Size the pool
  debug: {var: workers}
- name: Listen
  debug: {var: port}
- name: Check the size
  assert:
    that: workers == 8

- name: Configure nginx
  debug:
    msg: listen {{ http_port }}

- name: Check the workers
  assert:
    that: workers >= 1

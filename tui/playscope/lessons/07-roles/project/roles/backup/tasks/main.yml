- name: Schedule the backup
  debug:
    msg: keep {{ keep }}, at {{ hour }}

- name: Check the target
  assert:
    that: target is match('/srv/')

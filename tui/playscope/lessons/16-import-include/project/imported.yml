- name: Restart by import
  debug: {var: service}
- name: Check the service
  assert:
    that: service == 'cron'

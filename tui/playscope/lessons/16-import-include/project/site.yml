- hosts: web
  gather_facts: false
  tasks:
    - name: Choose the web server
      set_fact: {service: nginx}
    - include_tasks: included.yml
      vars: {service: redis}
    - import_tasks: imported.yml
      vars: {service: cron}

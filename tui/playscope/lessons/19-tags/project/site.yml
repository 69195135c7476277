- hosts: web
  gather_facts: false
  tasks:
    - import_tasks: fetch.yml
      tags: [app]
    - include_tasks: build.yml
      tags: [app]
    - name: Report
      debug: {msg: done}
      tags: [app]
    - name: Check the build
      assert:
        that: built is defined
      tags: [app]

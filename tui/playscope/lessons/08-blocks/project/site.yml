- hosts: web
  gather_facts: false
  vars: {wait: 10}
  tasks:
    - vars: {wait: 30, pool: blue}
      block:
        - name: Drain
          vars: {wait: 120}
          debug: {var: wait}
    - name: Warm up
      debug: {var: wait}
    - name: Rejoin the pool
      debug:
        msg: join {{ pool }}

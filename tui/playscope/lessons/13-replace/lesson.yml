format: 1
title: Mappings are replaced
summary: A group changes one key of a mapping. What becomes of the others?
steps:
  - at: Show the settings
    host: web1
    say: >-
      all.yml defines the mapping `db`, and web.yml defines it with a single key. What is
      `db.port` on web1? If you think that it has no value, answer `undefined`.
    files: [group_vars/all.yml, group_vars/web.yml, hosts.ini]
    predict: db.port
    hints:
      - Precedence picks one winner for each name, and the name here is `db`.
    then: The winning `db` replaced the other one whole. Ansible did not look inside them.
  - say: Bring the port back, by popping the mapping that hides it.
    wins: group_vars/all.yml
    commands: [pop group_vars/web.yml]
    hints:
      - The winner is in the file of the group web.
    then: The port is back, and web's own `db.host` is gone. You get one mapping or the other.
  - variable: db
    say: |
      Now override only the user. Which keys will be left?
        `push {db: {user: admin}}`
    until: db.user is defined and db.host is undefined
    commands: ["push {db: {user: admin}}"]
    hints:
      - Without `--at`, a pushed layer goes on top of all the others.
    then: It is the same at every level, -e included.
  - mend: Connect
    say: >-
      The task needs web's host and the common port, 5432. Make `db` a mapping that has both,
      then `redo`.
    until: db.host != 'localhost'
    commands: ["set db={host: db.internal, port: 5432}"]
    hints:
      - "`set NAME=VALUE` takes YAML. Since it replaces the mapping, it must give every key."
rule: >-
  By default the winning mapping replaces the others whole. To override one key, use flat names
  such as db_port, or join two mappings with the combine filter.

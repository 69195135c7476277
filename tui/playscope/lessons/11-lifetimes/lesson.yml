format: 1
title: How long a variable lives
summary: Two plays follow each other. What does the second remember?
steps:
  - at: Deploy
    host: web1
    say: >-
      The first play had `stage` in its vars, and has ended. What is `stage` on web1 in the
      second play? If you think that it has no value, answer `undefined`.
    files: &files [site.yml, hosts.ini]
    predict: stage
    hints:
      - Play vars belong to the play, not to its hosts.
    then: The first play's vars went with it, so no layer has the name.
  - say: The first play also set `build` with set_fact. The second has its own in `vars`. What is it on web1?
    files: *files
    predict: build
    hints:
      - What set_fact and register write is kept with the host.
    then: set_fact and register last to the end of the run, and beat the vars of every later play.
  - say: Make web1 forget what the first play wrote.
    wins: play-vars
    commands: [pop set-fact]
    hints:
      - The level to pop is `set-fact`.
    then: A new run starts like this. Only a fact cache carries anything from one run to the next.
  - at: Deploy
    host: web2
    say: web2 is in the second play too. What is `build` on web2?
    files: *files
    predict: build
    hints:
      - Which hosts ran the first play?
    then: set_fact writes only to the hosts that run it. There are no global variables to set.
  - mend: Check the build
    say: >-
      Both hosts must deploy the same build. Other hosts' variables can be read through
      `hostvars`: push a `build` for web2 that takes web1's. Then `redo`.
    until: build | int == hostvars.web1.build
    commands: ['push {build: "{{ hostvars.web1.build }}"}']
    hints:
      - web1's value is `hostvars.web1.build`. A template that starts a YAML value needs quotes.
rule: >-
  Play vars end with their play. Facts, set_fact, register and include_vars stay to the end of
  the run, but only on the host that got them.

keep: 3
hour: 1
target: /tmp

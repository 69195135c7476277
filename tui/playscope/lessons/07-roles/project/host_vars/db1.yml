keep: 30
target: /srv/backup

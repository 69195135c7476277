db:
  host: localhost
  port: 5432

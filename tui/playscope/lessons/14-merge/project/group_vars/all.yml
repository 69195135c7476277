db:
  host: localhost
  port: 5432
  replicas: [db2, db3]

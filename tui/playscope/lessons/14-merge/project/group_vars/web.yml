db:
  host: db.internal
  replicas: [db4]

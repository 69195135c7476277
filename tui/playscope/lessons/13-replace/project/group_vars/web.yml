db:
  host: db.internal

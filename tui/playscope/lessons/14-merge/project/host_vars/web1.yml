db:
  sslmode: disable

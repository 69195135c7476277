max_clients: 400
pg_version: 13

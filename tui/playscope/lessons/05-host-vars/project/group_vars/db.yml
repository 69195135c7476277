max_clients: 100
pg_version: 17

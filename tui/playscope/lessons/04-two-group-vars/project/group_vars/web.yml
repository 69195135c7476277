cache_mb: 64
db_host: localhost

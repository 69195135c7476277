cache_mb: 4096
domain: shop.example
db_host: db.prod

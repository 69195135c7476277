# The shop no longer runs as root, so it has moved off port 80.
app_port: 8080
app_user: shop
domain: example.org
database:
  host: "db1.{{ domain }}"
  port: 5432
  name: shop

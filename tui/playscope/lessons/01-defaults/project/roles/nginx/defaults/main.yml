http_port: 80
workers: 2

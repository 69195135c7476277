app_port: 8082

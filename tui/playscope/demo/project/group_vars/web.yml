# Settings for the web servers.
app_workers: 4
app_port: 80

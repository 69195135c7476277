# The canary gets new releases first.
app_port: 8083
log_level: debug

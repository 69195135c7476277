domain: localdomain
log_level: warning
timezone: UTC

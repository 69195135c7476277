ansible_group_priority: 20
log_level: info
keep_days: 365

log_level: warning
keep_days: 7

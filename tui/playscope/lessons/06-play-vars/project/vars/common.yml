channel: stable
quota_gb: 10

app_user: legacy
quota_gb: 200

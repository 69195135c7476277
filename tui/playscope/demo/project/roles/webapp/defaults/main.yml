app_port: 8000
app_user: www-data
app_workers: 2
app_url: "http://{{ server_name }}:{{ app_port }}"

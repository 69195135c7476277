ntp_server: ntp.europe
mirror: mirror.europe

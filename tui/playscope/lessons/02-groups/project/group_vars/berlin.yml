ntp_server: ntp.berlin

ntp_server: ntp.world
mirror: mirror.world

mirror: mirror.retired

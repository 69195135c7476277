region: north
replicas: 2

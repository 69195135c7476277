release: v2

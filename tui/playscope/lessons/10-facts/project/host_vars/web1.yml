release: v1

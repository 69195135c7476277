schema: v1

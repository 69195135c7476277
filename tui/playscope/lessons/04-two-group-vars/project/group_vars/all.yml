domain: dev.example

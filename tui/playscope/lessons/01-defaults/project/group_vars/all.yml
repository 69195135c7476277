# Left over from a maintenance night.
workers: 0

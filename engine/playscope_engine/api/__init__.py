"""What the engine and its clients say to each other. Clients import nothing else of the engine."""

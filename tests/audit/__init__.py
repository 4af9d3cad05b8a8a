"""A search for wrong numbers, on specs that are drawn at random from the table of settings."""

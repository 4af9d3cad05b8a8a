"""Reading text, YAML and plugins."""

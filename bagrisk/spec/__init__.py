"""The language of a spec: kinds of value, settings, cases, panels and the schema."""

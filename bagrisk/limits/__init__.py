"""Limiting values as n and d grow together. Nothing here draws data or fits it."""

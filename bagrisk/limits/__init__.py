"""Limiting values as n and d grow together. Nothing here draws a random number."""

"""Figures, drawn from finished numbers."""

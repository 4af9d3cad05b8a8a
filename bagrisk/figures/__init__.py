"""Figures: `content` has their numbers, and `drawing` draws them."""

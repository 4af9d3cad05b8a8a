"""One replicate: draw, fit, measure. Nothing here knows the limits."""

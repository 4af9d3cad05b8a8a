"""Members with another loss, or a lasso, which have no closed form."""

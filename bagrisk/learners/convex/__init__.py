"""Members with a lasso or a loss other than the squared error, which have no closed form."""

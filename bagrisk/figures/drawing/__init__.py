"""Drawing figures with Matplotlib, from numbers that have already been computed."""

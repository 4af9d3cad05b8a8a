"""Populations, which supply the training and test rows: the linear model, and real tables."""

"""Least squares with a ridge penalty, in closed form."""

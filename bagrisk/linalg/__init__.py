"""Factorisations whose accuracy is checked, and the design matrix that keeps them."""

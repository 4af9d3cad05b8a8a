"""Linear algebra for fitting: Cholesky factors and SVDs, with checks of their accuracy.

`Design` wraps a training matrix X, and caches its factorisations for all members to share.
"""

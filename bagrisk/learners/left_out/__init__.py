"""Bagged regression on a user's table, with the exact error of leaving out each group of rows.

Start at `regression.py`. It rotates the table once onto its principal axes, and hands each bag to
one of four solvers: `wide.py` for bags with no more rows than axes, `tall.py` for those with more,
`dependent.py` for linearly dependent rows, or `general.py` where the others would lose accuracy.
"""

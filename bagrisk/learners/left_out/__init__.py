"""Bagged regression on a user's table, with the exact error of leaving out each group of rows.

Start at `regression.py`. It describes the table once by its principal axes, and hands each bag to
one of four solvers: `wide.py`, `tall.py`, `dependent.py` for rows that others span, or `general.py`
where those would lose accuracy.
"""

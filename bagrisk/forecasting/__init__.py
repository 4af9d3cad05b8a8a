"""How the error of tuned ridge would fall with more rows than a table has.

`method.py` is the way in, and `docs/method/forecast.md` has the derivation.
"""

"""The statistical rules that decide whether a simulation agrees with a theory.

They work on numbers alone, and know nothing of specs or estimators.
"""

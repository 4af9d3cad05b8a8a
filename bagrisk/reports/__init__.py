"""The text that presents results to a user: terminal tables, summaries and the gallery page.

The modules here format results that were computed elsewhere.
"""

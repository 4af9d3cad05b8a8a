"""Finished numbers in words, for the terminal and the gallery."""

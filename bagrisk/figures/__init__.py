"""Figures: the package `content` computes what they show, and `drawing` draws that."""

"""The numbers of a figure."""

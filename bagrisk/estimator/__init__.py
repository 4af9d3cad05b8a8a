"""The bagged least-squares solver."""

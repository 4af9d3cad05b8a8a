"""Writing results, so that none is ever lost."""

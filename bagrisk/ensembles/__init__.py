"""Which rows and columns each member of an ensemble sees."""

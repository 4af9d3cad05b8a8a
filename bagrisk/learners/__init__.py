"""How one member is fitted."""

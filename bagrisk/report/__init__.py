"""Terminal tables and figures, drawn from finished numbers."""

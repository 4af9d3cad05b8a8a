"""The simulator, which draws, fits and measures one replicate. It never uses the theory."""

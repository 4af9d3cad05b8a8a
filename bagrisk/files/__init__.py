"""Reading what users wrote, and writing results."""

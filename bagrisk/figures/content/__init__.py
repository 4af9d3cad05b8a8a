"""Computing the numbers that a figure shows, before anything is drawn."""

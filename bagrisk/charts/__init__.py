"""The numbers of a figure. `report` draws them."""

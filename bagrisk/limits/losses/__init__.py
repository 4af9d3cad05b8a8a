"""Limits for any convex loss, with a ridge and a lasso. `docs/losses.md` has the equations."""

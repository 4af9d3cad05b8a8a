"""Limits for any convex loss, ridge and lasso. `docs/method/losses.md` has the equations."""

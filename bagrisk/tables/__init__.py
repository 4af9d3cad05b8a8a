"""From a user's file to X and y, and which of its rows belong together."""

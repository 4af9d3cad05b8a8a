"""Reading a user's table into features X and a target y, and finding rows that belong together."""

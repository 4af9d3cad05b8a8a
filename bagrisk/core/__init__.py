"""What every package uses: errors, arrays, random streams and a user's code."""

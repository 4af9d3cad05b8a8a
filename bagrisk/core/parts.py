"""The parts that a spec can name. Each is "module:class", and is imported when it is first used."""

# The values of the setting `member`, besides a user's own code.
LEARNERS: dict[str, str] = {}
# The values of the setting `data`, besides a user's own table.
POPULATIONS: dict[str, str] = {}

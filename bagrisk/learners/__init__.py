"""The learners, which are the ways to fit one member of an ensemble. Start at `learner.py`."""

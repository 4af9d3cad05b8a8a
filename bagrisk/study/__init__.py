"""From a spec to cases, their scenarios, and the tables of results."""

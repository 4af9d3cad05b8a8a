"""From a spec to cases, tasks, tables and verdicts."""

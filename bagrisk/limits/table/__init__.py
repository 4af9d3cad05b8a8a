"""The theories of rows drawn from a real table. `docs/method/tables.md` has the equations."""

"""`python -m bagrisk`."""

from bagrisk.cli.app import app

app(prog_name="bagrisk")

import shlex

import pytest
from hypothesis import settings
from typer.testing import CliRunner

from bagrisk.cli.app import app

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty current folder."""
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def cli(folder):
    """Run a command line in the empty folder, and check its exit status unless that is None."""

    def run(line, status=0):
        result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
        assert "Traceback" not in result.stderr
        assert status in (None, result.exit_code), result.output
        return result

    return run

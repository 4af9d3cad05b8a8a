import shlex
from dataclasses import replace

import pytest
from hypothesis import settings
from matplotlib.figure import Figure
from typer.testing import CliRunner

from bagrisk.cli.app import app
from bagrisk.core.threads import one_thread
from bagrisk.figures.content import curves, heatmaps
from bagrisk.limits.reduction import Reduction
from bagrisk.limits.theories import all_theories
from bagrisk.limits.theory import Sampled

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


@pytest.fixture
def miscalculate(monkeypatch):
    """Multiply one metric of every theory by a factor."""

    def by(factor, metric="risk"):
        def falsified(right):
            def wrong(*arguments):
                limit = right(*arguments)
                value = {metric: factor * limit.metrics[metric]} if metric in limit.metrics else {}
                return replace(limit, metrics=limit.metrics | value)

            return wrong

        # A reduction gets the wrong value from the theory that it asks.
        for theory in all_theories():
            name = "sharper_limit" if isinstance(theory, Sampled) else "limit"
            if not isinstance(theory, Reduction):
                monkeypatch.setattr(theory, name, falsified(getattr(type(theory)(), name)))

    return by


@pytest.fixture(autouse=True)
def coarse_curves(monkeypatch):
    """Most tests draw a figure only in passing. Those of the curves themselves override this."""
    monkeypatch.setattr(curves, "POINTS", 12)
    monkeypatch.setattr(curves, "COSTLY_POINTS", 2)
    monkeypatch.setattr(heatmaps, "SIDE", 4)
    monkeypatch.setattr(heatmaps, "COSTLY_SIDE", 4)


@pytest.fixture
def blank_figures(monkeypatch):
    """For tests that run many commands, and look at none of their figures."""
    for name in (
        "bagrisk.figures.drawing.figure.draw_chart",
        "bagrisk.commands.run.draw_comparison",
        "bagrisk.figures.drawing.fit.draw_fit",
    ):
        monkeypatch.setattr(name, lambda *_: Figure((1, 1)))


@pytest.fixture(autouse=True, scope="session")
def one_blas_thread():
    """As the commands have. Several test processes with several threads each would crawl."""
    with one_thread():
        yield


@pytest.fixture
def all_columns(monkeypatch):
    """Least squares then gets the same X as any other learner, and not the reduced draw."""
    monkeypatch.setattr("bagrisk.populations.drawing.can_reduce", lambda model, request: False)

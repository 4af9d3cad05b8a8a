"""Budgets and forecasts count the work that is really done."""

import time

import numpy as np
import pytest
from pytest import approx

import bagrisk
from bagrisk.execution import machine, workers
from bagrisk.learners import work
from bagrisk.learners.ridge.ensemble import RidgeEnsemble
from bagrisk.learners.ridge.learner import Ridge
from bagrisk.montecarlo import probe
from bagrisk.montecarlo.cost import OPERATIONS_PER_SECOND
from bagrisk.montecarlo.replicate import run_replicate
from tests.scenarios import study_of


@pytest.fixture(autouse=True)
def in_this_process(monkeypatch):
    monkeypatch.setattr(workers, "LEAST_PARALLEL_OPERATIONS", np.inf)


def test_a_slow_solver_stays_within_its_budget():
    spec = {"gamma": 0.5, "loss": {"huber": 0.01}, "ridge": 1e-4, "within": 0.1, "budget": 5}
    with work.counting() as done:
        row = bagrisk.compare(spec).iloc[0]
    assert "going on would take about budget" in row["reason"]
    assert done.scaled(1, 1, 1) < 5 * OPERATIONS_PER_SECOND


@pytest.mark.parametrize(
    "settings",
    [{"loss": {"huber": 0.02}, "ridge": 1e-3}, {"lasso": 0.02}, {"loss": "huber", "ridge": 0.1}],
)
def test_a_small_probe_foresees_the_steps_of_a_larger_problem(monkeypatch, settings):
    monkeypatch.setattr(probe, "ENOUGH_OPERATIONS", 0)  # it stops at half of the size
    trial = study_of({"n": 300, "gamma": 1, "bags": 10} | settings).cases[0].simulation.trial
    with work.counting() as done:
        run_replicate([trial], 0)
    assert 1 / 3 < probe._counted(trial) / done.scaled(1, 1, 1) < 3


def test_the_forecast_counts_each_step_s_pass_over_a_large_x(cli, monkeypatch):
    monkeypatch.setattr(machine, "operations_per_second", lambda: 5e10)
    flags = "--n 4000 --gamma 1 --loss huber --ridge 0.1 --bags 10 --reps 1 --dry-run"
    assert "About a second" not in cli(f"simulate {flags}").stdout


def test_a_slow_member_is_not_run_beyond_the_budget():
    calls = []

    def slow(X, y, weights):
        calls.append(time.sleep(0.05))
        return np.zeros(X.shape[1])

    row = bagrisk.compare({"gamma": 0.5}, member=slow, formula=lambda: 1, within=0.1, budget=3)
    assert "going on would take about budget" in row["reason"][0]
    assert len(calls) < 3 / 0.05


@pytest.mark.slow
@pytest.mark.parametrize("at", ["size", "limit"])
def test_within_fits_few_members_however_large_the_ensemble(monkeypatch, at):
    sizes, mean = set(), RidgeEnsemble.mean
    monkeypatch.setattr(RidgeEnsemble, "mean", lambda self: sizes.add(self.size) or mean(self))
    spec = {"n": 100, "gamma": 2, "theta": 0.3, "bags": 200, "within": 0.05, "at": at}
    row = bagrisk.compare(spec).iloc[0]
    assert (row["verdict"], max(sizes)) == ("agree", 10)
    assert bagrisk.simulate(spec, within=None, at=None, reps=1)["risk"][0] == approx(1, abs=0.5)
    assert max(sizes) == 200


@pytest.mark.parametrize(("draw", "count"), [("shared", 1), ("independent", 3)])
def test_a_timed_ensemble_has_the_features_that_it_asks_for(monkeypatch, draw, count):
    seen = set()
    fit = Ridge.fit_ensembles
    monkeypatch.setattr(
        Ridge, "fit_ensembles", lambda *given: seen.add(given[1].matrix.tobytes()) or fit(*given)
    )
    bagrisk.simulate(
        {"n": 20, "gamma": 1, "width": 1, "bags": 3, "reps": 1}, timed=True, feature_draw=draw
    )
    assert len(seen) == count


def test_a_theory_that_is_too_large_for_memory_is_refused_with_its_estimate(cli, monkeypatch):
    monkeypatch.setattr(machine, "memory_bytes", lambda: 3e10)
    flags = "--n 20000 --gamma 2 --covariance '{ar1: 0.5}' --signal '{top: 5000}'"
    assert "GB of memory" in cli(f"theory {flags} --column-share 0.5", status=2).stderr

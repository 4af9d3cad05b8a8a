"""Metrics that depend on a new row's whole law, against plain scoring of many new rows."""

from dataclasses import replace
from math import inf

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit
from sklearn.base import BaseEstimator

import bagrisk
from bagrisk.learners.predictor import Linear
from bagrisk.metrics import MEASURED
from bagrisk.montecarlo.measurement import ExactMeasurement
from bagrisk.montecarlo.replicate import run_replicate
from bagrisk.montecarlo.trial import Trial
from bagrisk.populations.responses import Responses
from bagrisk.populations.sample import Moments, NewRows, Sample
from tests.scenarios import scenario

ONE_COLUMN = {"n": 400, "d": 5, "r": 3, "signal": {"top": 1}, "sampling": "none", "bags": 1}
LABELS = {"response": "logistic", "loss": "logistic", "ridge": 0.001}


class Fixed(BaseEstimator):
    """Its score is the `intercept` plus the `slope` times the first column, whatever the data."""

    def __init__(self, intercept=0.0, slope=0.0):
        self.intercept, self.slope = intercept, slope

    def fit(self, X, y):
        return self

    def predict(self, X):
        return self.intercept + self.slope * X[:, 0]


def measurement(rows, truth, left, right, entries="rademacher", **settings):
    """Of scores whose last row is an intercept, on those new rows of uncorrelated columns."""
    targets, d = rows @ truth[:-1], rows.shape[1]
    test = NewRows(rows, targets, mean_labels=np.tanh(targets / 2))
    sample = Sample(None, None, lambda: test, Moments(np.ones(d), truth[:-1]))
    sides = tuple(Linear(side[:-1], side[-1]) for side in (left, right))
    found = scenario(1, entries=entries, **settings)
    return ExactMeasurement(found, sample, Responses(1), sides, 1.0, None, None, None)


@pytest.mark.parametrize("entries", ["gaussian", "rademacher"])
def test_each_law_of_rows_matches_drawn_labels_and_noise(entries):
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((400_000, 3))
    rows = rows if entries == "gaussian" else np.sign(rows)
    truth, fit = np.c_[[2.0, -1, 0, 0]], np.c_[[1.0, 0.3, 0.8, 0.7]]
    labels = np.where(rng.random(len(rows)) < expit(rows @ truth[:3, 0]), 1, -1)
    scores, noise = rows @ fit[:3, 0] + 0.7, 0.5 * rng.standard_normal(len(rows))
    new = measurement(rows, truth, fit, fit, entries, sigma=0.5, delta=0.3)
    assert new.error_rate == approx(np.mean(labels * scores < 0), abs=0.003)
    assert new.log_loss == approx(np.logaddexp(0, -labels * scores).mean(), 0.01)
    misses = np.abs(rows @ truth[:3, 0] + noise - scores) + 0.3 * np.linalg.norm(fit[:3])
    assert new.adversarial_risk == approx(np.mean(misses**2) - 0.25, 0.005)


def test_drawn_rows_remove_the_scatter_of_an_infinite_ensemble_s_two_sides():
    rng, d = np.random.default_rng(0), 200
    truth, fit = np.zeros((2, d + 1, 1))
    truth[0], fit[0], fit[1] = 3, 2, 1
    left, right = fit + np.r_[np.full(d, d**-0.5), 0][:, None] * rng.standard_normal((2, d + 1, 40))
    rows, centre = np.sign(rng.standard_normal((20_000, d))), (left + right) / 2
    exact = measurement(rows, truth, fit, fit).log_loss
    assert measurement(rows, truth, left, right).log_loss == approx(exact, rel=0.02)
    assert measurement(rows, truth, centre, centre).log_loss > 1.1 * exact


def test_labels_from_one_rademacher_column_are_measured_and_get_no_theory():
    spec = ONE_COLUMN | LABELS | {"entries": "rademacher", "reps": 20}
    row = bagrisk.simulate(spec).iloc[0]
    assert (row["error_rate"], row["log_loss"]) == approx((expit(-3), 0.198), abs=0.003)
    with pytest.raises(bagrisk.InputError, match="a signal on few columns"):
        bagrisk.compare(spec, judge="error_rate")


def test_a_given_signal_on_one_of_many_correlated_columns_gets_no_theory():
    spec = LABELS | {"n": 400, "covariance": {"ar1": 0.3}, "signal": 3 * np.eye(200)[100]}
    assert bagrisk.theory(spec)["error_rate"][0] > 0
    with pytest.raises(bagrisk.InputError, match="a signal on few columns"):
        bagrisk.theory(spec, entries="rademacher")


def test_the_adversary_meets_the_rows_that_are_really_drawn():
    """The error is ±2 on every Rademacher row, and the adversary adds δ‖β̂‖ = 0.5."""
    spec = ONE_COLUMN | {"sigma": 0, "delta": 0.5, "entries": "rademacher", "reps": 2}
    assert bagrisk.simulate(spec, member=Fixed(0, 1))["adversarial_risk"][0] == approx(2.5**2)
    limits = bagrisk.theory(spec, ridge=2).iloc[0]
    assert np.isnan(limits["adversarial_risk"]) and "residual is not normal" in limits["reason"]
    verdict = bagrisk.compare(spec, ridge=2, judge="adversarial_risk").iloc[0]
    assert (verdict["verdict"], verdict["reason"]) == ("inconclusive", limits["reason"])


def test_an_intercept_is_an_intercept():
    spec = ONE_COLUMN | {"reps": 2, "member": Fixed(2)}
    row = bagrisk.simulate(spec, response="logistic").iloc[0]
    assert (row["error_rate"], row["log_loss"]) == approx((0.5, np.logaddexp(1, -1)))
    row = bagrisk.simulate(spec, member=Fixed(2, 3), sigma=0, delta=0.1).iloc[0]
    assert (row["risk"], row["adversarial_risk"]) == approx((4, (2 + 0.1 * 3) ** 2))


def test_the_adversarial_risk_has_replicates_given_x():
    table = bagrisk.replicates({"n": 20, "gamma": 2, "delta": 0.3, "reps": 3})
    assert (table["adversarial_risk_given_x"] > table["risk"]).all()


@pytest.mark.parametrize("bags", [6, inf])
def test_a_few_members_give_the_mean_of_a_larger_ensemble(bags):
    whole = Trial(scenario(1.5, 0.4, n=12, bags=bags, ridge=0.05), None, 0, draws=16)
    few = replace(whole, most_members=2)
    two = replace(whole, scenario=scenario(1.5, 0.4, n=12, bags=2, ridge=0.05))
    values = np.array([run_replicate([whole, few, two], i) for i in range(400)])
    for name in ("bias", "variance", "train_error", "norm2"):
        of_whole, of_few, of_two = values[..., MEASURED.index(name)].T
        error = 4 * np.std(of_few - of_whole) / 20
        assert abs(np.mean(of_few - of_whole)) < error < np.mean(of_two - of_whole)

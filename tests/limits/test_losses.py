"""The limits of other losses, against other programs, printed constants and least squares."""

from math import inf

import numpy as np
import pytest
from pytest import approx
from scipy import integrate, stats
from scipy.special import expit

import bagrisk
from bagrisk.learners.losses import LOGISTIC, Huber
from bagrisk.limits.losses import saddle
from bagrisk.limits.losses.labels import separable_ratio
from bagrisk.limits.losses.scores import NormalScores
from bagrisk.limits.losses.theory import LossTheory
from bagrisk.limits.optimum import tuned
from bagrisk.limits.theories import limit_of
from bagrisk.populations.covariances import PowerLaw
from bagrisk.populations.noises import Student
from bagrisk.populations.signals import BlockSignal, PowerLawSignal, SparseSignal
from tests.limits.test_reference import numbers, rows
from tests.random_problems import random_scenario
from tests.scenarios import EVERY_SAMPLING, blocks, features, limits, scenario

LABELS = {"loss": LOGISTIC, "response": "logistic"}


@pytest.mark.parametrize("row", rows("losses.csv"))
def test_the_limits_match_a_separate_implementation(row):
    settings = numbers(row, "gamma", "ridge", "lasso", "column_share", "r", "bags")
    settings |= {name: row[name] for name in ("response", "loss", "sampling")}
    settings["signal"] = {"sparse": row["sparse"]}
    settings["covariance"] = {"eigenvalues": row["eigenvalues"].split()}
    if row["sampling"] != "none":
        settings["theta"] = row["theta"]
    if row["noise"] != "gaussian":
        settings["noise"] = dict(pair.split(": ") for pair in row["noise"][1:-1].split(", "))
    metrics = [name for name in ("risk", "norm2", "support", "error_rate", "log_loss") if row[name]]
    found = bagrisk.theory(settings).iloc[0][metrics].to_dict()
    assert found == approx(numbers(row, *metrics), rel=1e-4 if "student" in row["noise"] else 1e-6)


@pytest.mark.parametrize("sampling", EVERY_SAMPLING, ids=repr)
@pytest.mark.parametrize(("gamma", "ridge"), [(0.3, 0), (0.3, 0.2), (3, 0.01), (3, 5)])
@pytest.mark.parametrize(("bags", "share"), [(1, 1), (4, 1), (inf, 0.6)])
def test_the_squared_loss_gives_least_squares(sampling, gamma, ridge, bags, share):
    shape = {"covariance": blocks(4, 0.5), "signal": BlockSignal((0.9, 0.1)), "r": 2}
    case = scenario(gamma, sampling=sampling, ridge=ridge, bags=bags, column_share=share, **shape)
    general, special = LossTheory().limit(case), limit_of(case)
    for name in ("risk", "norm2", "test_error"):
        assert general.metrics[name] == approx(special.metrics[name], rel=1e-8)
    assert general.stability == approx(special.stability, rel=1e-4)


def test_merging_many_columns_hardly_moves_the_limit():
    case = scenario(2, n=20_000, ridge=0.01, covariance=PowerLaw(1), signal=PowerLawSignal(0.5))
    assert LossTheory().limit(case).metrics["risk"] == approx(
        limit_of(case).metrics["risk"], rel=1e-5
    )


def test_logistic_regression_inflates_by_the_constant_of_sur_and_candes():
    found = limits(0.1, sampling="none", r=5**0.5, **LABELS)
    overlap = (5 + found["norm2"] - found["risk"]) / 2
    assert overlap / 5 == approx(1.1678, abs=5e-5)


def test_labels_are_separable_where_candes_and_sur_say():
    assert separable_ratio(0, 1) == approx(0.5)
    assert separable_ratio(5, 1) == approx(0.326, abs=5e-4)
    edge = separable_ratio(5, 0.5) / 0.5  # the fit blows up there, with half of the columns too
    near, far = (
        limits(share * edge, sampling="none", r=5**0.5, column_share=0.5, **LABELS)["norm2"]
        for share in (0.999, 0.9)
    )
    assert near > 50 * far


@pytest.mark.slow
@pytest.mark.parametrize("number", range(60))
def test_it_converges_anywhere_and_members_differ_by_less_than_their_errors(number):
    """Two members' errors cannot point against each other, or infinitely many would err below 0."""
    case = random_scenario(np.random.default_rng([1, number]))
    one, two = (limit_of(case.with_setting("bags", bags)).metrics["risk"] for bags in (1, 2))
    assert 0 < one / 2 < two < inf
    assert (two < one) != case.ensemble.has_equal_bags or two == approx(one, rel=1e-6)


def test_a_solve_that_does_not_converge_gives_its_reason_and_no_value(monkeypatch):
    monkeypatch.setattr(saddle, "MOST_STEPS", 2)
    table = bagrisk.theory(gamma=2, loss="huber", ridge=0.01)
    assert table["risk"].isna().all() and "did not converge" in table["reason"][0]


def test_without_noise_a_lasso_recovers_a_signal_only_below_the_phase_transition():
    """Donoho and Tanner: with half as many rows as columns, up to 0.193 of them may be in use."""
    settings = {"sampling": "none", "sigma": 0, "lasso": 1e-6}
    below, above = (limits(2, signal=SparseSignal(s), **settings)["risk"] for s in (0.19, 0.2))
    assert below < 1e-7 and above > 1e-4
    assert limits(0.3, sigma=0, loss=Huber(), bags=3)["risk"] < 1e-20


@pytest.mark.parametrize(("p", "m", "q"), [(4, 2.7, 3.9), (100, 3, 0.1), (0.3, -0.2, 400)])
def test_the_metrics_of_labels_match_a_double_integral(p, m, q):
    def mean(loss):
        def given(z, star):
            u = m / p * star + (q - m * m / p) ** 0.5 * z
            return expit(star) * loss(u) + expit(-star) * loss(-u)

        z = np.linspace(-8, 8, 1601)
        values = given(z[:, None], p**0.5 * z) * np.outer(stats.norm.pdf(z), stats.norm.pdf(z))
        return integrate.simpson(integrate.simpson(values, x=z), x=z)

    assert NormalScores(p, m, q).log_loss == approx(mean(lambda u: np.logaddexp(0, -u)), rel=1e-6)
    assert NormalScores(p, m, q).error_rate == approx(mean(lambda u: u < 0), rel=2e-3)


def test_least_squares_feels_only_the_variance_of_the_noise():
    assert limits(2, bags=3, noise=Student(4)) == approx(limits(2, bags=3, sigma=2**0.5))
    cauchy = limits(2, noise=Student(1))
    assert (cauchy["risk"], cauchy["bias"]) == (inf, limits(2)["bias"])
    wide = limits(1, sampling="none", noise=Student(1), features=features(2, surrogate=True))
    assert (wide["variance"], wide["train_error"]) == approx((inf, 0))
    assert limits(2, noise=Student(2), lasso=0.5)["risk"] == inf
    assert limits(2, noise=Student(1), ridge=inf)["risk"] == 1
    assert limits(2, noise=Student(1), loss=Huber(), ridge=1)["risk"] < inf


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"loss": "huber", "gamma": 0.7}, "ridge.*no unique minimiser"),
        ({"loss": "logistic", "response": "logistic", "gamma": 0.3}, "separable"),
        ({"loss": "logistic"}, "loss.*add response: logistic"),
        ({"lasso": 1, "sampling": "gaussian"}, "sampling.*mixes rows"),
        ({"lasso": 1, "column_share": 0.5, "column_sampling": "orthogonal"}, "mixes columns"),
        ({"lasso": 1, "covariance": {"ar1": 0.5}}, "covariance.*correlated"),
        ({"lasso": 1, "column_share": 0.5, "signal": {"top": 1}}, "signal.*one mask"),
        ({"loss": "huber", "entries": "rademacher", "signal": {"top": 1}}, "not normal"),
        ({"response": "logistic", "covariance": {"power_law": 2}}, "steep spectrum"),
        ({"lasso": 1, "width": 2}, "does not cover this (width|lasso)"),
    ],
)
def test_what_is_not_covered_is_refused_by_name(settings, message):
    with pytest.raises(bagrisk.InputError, match=message):
        bagrisk.theory({"gamma": 0.2} | settings)


def test_a_sweep_leaves_the_cases_without_a_minimiser_empty():
    table = bagrisk.theory({"gamma": [0.2, 2], "loss": "huber"})
    assert table["risk"].isna().tolist() == [False, True]
    assert "no unique minimiser" in table["reason"][1]


@pytest.mark.slow
def test_best_beats_a_fine_grid():
    settings = {"sampling": "subsample", "bags": inf, "r": 2, "signal": SparseSignal(0.1)}
    best = tuned(scenario(1, lasso=0.5, **settings), {"theta", "lasso"})
    grid = [
        limits(1, theta, lasso=lasso, **settings)["risk"]
        for theta in np.linspace(0.3, 1, 8)
        for lasso in np.geomspace(0.01, 2, 8)
    ]
    assert 0.95 * min(grid) < limit_of(best).metrics["risk"] <= min(grid)


@pytest.mark.slow
def test_best_finds_what_is_known_for_least_squares():
    """With a dense normal signal, ridge at γσ²/r² on all the rows is the posterior mean."""
    row = bagrisk.theory(gamma=2, r=2, bags=5, theta="best", ridge="best", lasso="best").iloc[0]
    assert (row["theta_used"], row["lasso_used"]) == (1, 0)
    assert row["ridge_used"] == approx(0.5, rel=2e-3)
    cauchy = bagrisk.theory(gamma=2, noise={"student": 1}, lasso="best").iloc[0]
    assert (cauchy["lasso_used"], cauchy["risk"]) == (inf, 1)

"""`best` through the commands: over the whole range, and of a user's formula."""

import numpy as np
import pytest
from pytest import approx

import bagrisk
from tests.random_problems import FAMILIES, trial


@pytest.mark.parametrize(
    "settings",
    [{"gamma": 0.1, "loss": "huber", "ridge": 0.01}, {"gamma": 0.3, "lasso": 0.1}],
)
def test_the_least_theta_can_be_the_best(settings):
    row = bagrisk.theory(settings, sigma=4, theta="best").iloc[0]
    assert row["risk"] == approx(1, abs=1e-3)


@pytest.mark.parametrize("unit", [1e-8, 1, 1e8])
def test_the_best_ridge_is_on_the_scale_of_the_columns_that_carry_the_signal(unit):
    spec = {"gamma": 0.5, "signal": {"energy": [0, 1]}, "sigma": 0.3, "loss": "huber"}
    spec |= {"covariance": {"eigenvalues": [1e6 * unit, unit]}, "r": unit**-0.5}
    assert bagrisk.theory(spec, ridge="best")["risk"][0] <= 0.263


@pytest.mark.slow
@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("number", range(2))
def test_no_point_of_a_dense_grid_is_better(family, number):
    assert trial(0, family, number)["excess"] < 1e-6


def test_best_minimises_a_formula():
    def bowl(ridge, theta):
        return 1 + np.log(ridge / 70) ** 2 + (theta - 0.3) ** 2

    row = bagrisk.theory({"gamma": 2}, ridge="best", theta="best", formula=bowl).iloc[0]
    assert (row["ridge_used"], row["theta_used"]) == approx((70, 0.3), rel=1e-4)
    assert row["risk"] == approx(bagrisk.theory({"gamma": 2}, ridge=70, theta=0.3).risk[0], 1e-4)


def test_a_formula_tunes_a_member_that_has_no_theory_of_ours():
    def shrunk(X, y, weights, ridge):
        return X.T @ y / len(y) / (1 + ridge)

    def risk(gamma, ridge):
        return (ridge**2 + 2 * gamma) / (1 + ridge) ** 2

    spec = {"gamma": 0.5, "sampling": "none", "member": shrunk, "formula": risk}
    assert bagrisk.theory(spec, ridge="best")["ridge_used"][0] == approx(1, rel=1e-5)


def test_a_formula_has_no_value_where_it_is_negative():
    spec = {"gamma": 0.3, "theta": "best"}
    row = bagrisk.theory(spec, formula=lambda gamma, theta: gamma / (theta - gamma)).iloc[0]
    assert row["theta_used"] == 1
    with pytest.raises(bagrisk.InputError, match="negative at every theta"):
        bagrisk.theory(spec, formula=lambda: -1)
    with pytest.raises(bagrisk.InputError, match="best minimises the risk"):
        bagrisk.theory(spec, formula=lambda: {"norm2": 1, "bias": 1})


def test_a_lasso_that_comes_to_0_has_the_metrics_of_ridge():
    spec = {"n": 50, "gamma": 2, "r": 2, "ridge": 0.5, "sampling": "none", "reps": 3}
    for command in (bagrisk.theory, bagrisk.simulate):
        tuned, plain = (command(spec, lasso=lasso).drop(columns="lasso") for lasso in ("best", 0))
        assert "bias" in tuned and tuned.equals(plain)

"""Leave-one-out residuals against refitting."""

import numpy as np
import pytest
from pytest import approx

from bagrisk.estimator.ensemble import bagged_coefficients
from bagrisk.estimator.regression import Regression
from tests.scenarios import EVERY_SAMPLING

ROW_SAMPLINGS = [sampling for sampling in EVERY_SAMPLING if not sampling.mixes_rows]


def refit(x, y, weights, penalty, intercept):
    """Coefficients and intercept, from a pseudo-inverse whose cut-off suits these tests' data."""
    if not weights.any():
        return np.zeros(x.shape[1]), 0.0
    shares = weights / weights.sum() * intercept
    centre, level, roots = shares @ x, shares @ y, np.sqrt(weights)
    left, values, right = np.linalg.svd(roots[:, None] * (x - centre), full_matrices=False)
    gains = np.divide(values, values**2 + penalty, where=values > 1e-9, out=np.zeros(len(values)))
    coefficients = (roots * (y - level)) @ left * gains @ right
    return coefficients, level - centre @ coefficients


def brute_force(x, y, members, ridge, intercept):
    n = len(y)

    def ensemble(kept):
        fits = [refit(x, y, member * kept, n * ridge, intercept) for member in members]
        return np.mean([fit[0] for fit in fits], axis=0), np.mean([fit[1] for fit in fits])

    left_out = [y[i] - x[i] @ b - b0 for i, (b, b0) in enumerate(map(ensemble, 1 - np.eye(n)))]
    return *ensemble(np.ones(n)), np.array(left_out)


def table(kind, d, seed):
    rng = np.random.default_rng(seed)
    x, y = rng.standard_normal((15, d)), 5 + rng.standard_normal(15)
    if kind == "duplicate rows":
        x[[3, 7, 8]] = x[[0, 0, 1]]
    elif kind == "collinear columns":
        x = 1000 * (d % 2) + x[:, : max(1, d // 5)] @ rng.standard_normal((max(1, d // 5), d))
    elif kind == "leverage of one":
        x[:, 0] = np.eye(15)[2]
    return x, y, rng


@pytest.mark.parametrize(
    "kind", ["plain", "duplicate rows", "collinear columns", "leverage of one"]
)
@pytest.mark.parametrize("d", [1, 3, 8, 9, 14, 15, 40])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("ridge", [0, 1e-12, 0.1])
def test_left_out_residuals_equal_refitting(kind, d, intercept, ridge):
    for seed, sampling in enumerate(ROW_SAMPLINGS):
        x, y, rng = table(kind, d, seed)
        members = [sampling.draw(rng, 15) for _ in range(2)]
        coefficients, level, left_out = brute_force(x, y, members, ridge, intercept)
        fit = Regression(x, y, intercept=intercept).fit(members, ridge)
        assert fit.left_out_residuals == approx(left_out, abs=1e-8 * np.abs(left_out).max())
        assert np.mean(fit.left_out_residuals**2) == approx(np.mean(left_out**2), rel=1e-8)
        assert fit.coefficients == approx(coefficients, abs=1e-8 * np.abs(coefficients).max())
        assert fit.residuals == approx(y - x @ coefficients - level, abs=1e-7)
        assert fit.intercept == approx(level, rel=1e-7)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("ridge", [0, 0.5])
def test_bags_of_no_one_and_two_rows(intercept, ridge):
    x, y, _ = table("duplicate rows", 4, 0)
    members = [np.isin(np.arange(15), rows) * 2.0 for rows in ([], [4], [4, 5], [0, 3])]
    _, level, left_out = brute_force(x, y, members, ridge, intercept)
    fit = Regression(x, y, intercept=intercept).fit(members, ridge)
    assert fit.left_out_residuals == approx(left_out)
    assert fit.intercept == approx(level)


@pytest.mark.parametrize("d", [4, 40])
def test_it_is_the_estimator_that_is_simulated(d):
    x, y, rng = table("plain", d, 0)
    members = [sampling.draw(rng, 15) for sampling in ROW_SAMPLINGS]
    fit = Regression(x, y, intercept=False).fit(members, 0.01)
    assert fit.coefficients == approx(bagged_coefficients(x, y[:, None], members, 0.01)[:, 0])


def test_columns_in_very_different_units():
    x, y, _ = table("plain", 3, 0)
    units = np.array([1e-9, 1, 1e12])
    plain = Regression(x, y, intercept=True).fit([np.ones(15)], 0)
    scaled = Regression((x + 50) * units, y, intercept=True).fit([np.ones(15)], 0)
    assert scaled.coefficients * units == approx(plain.coefficients, rel=1e-9)
    assert scaled.left_out_residuals == approx(plain.left_out_residuals, rel=1e-9)

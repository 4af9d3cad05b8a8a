"""Residuals with a row or a group left out, against refitting."""

from itertools import product

import numpy as np
import pytest
from pytest import approx

from bagrisk.ensembles.bag import Bag
from bagrisk.learners.left_out.regression import Draw, Regression
from tests.scenarios import EVERY_SAMPLING, bagged_coefficients
from tests.tolerances import rounding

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


def brute_force(x, y, groups, members, ridge, intercept):
    """Members are weights of the groups."""
    n = len(y)

    def ensemble(kept):
        fits = [refit(x, y, member[groups] * kept, n * ridge, intercept) for member in members]
        return np.mean([fit[0] for fit in fits], axis=0), np.mean([fit[1] for fit in fits])

    left_out = np.zeros(n)
    for held in (groups == group for group in set(groups)):
        coefficients, level = ensemble(~held)
        left_out[held] = y[held] - x[held] @ coefficients - level
    return *ensemble(np.ones(n)), left_out


def check(fit, x, y, groups, members, ridge, intercept):
    coefficients, level, left_out = brute_force(x, y, groups, members, ridge, intercept)
    # Eight digits, unless a bag is so ill-conditioned that another BLAS could cost them.
    condition = max(gram_condition(x, member[groups], intercept) for member in members)
    error = np.clip(rounding(condition), 1e-8, 1e-6)
    assert fit.left_out_residuals == approx(left_out, abs=error * np.abs(left_out).max())
    assert np.mean(fit.left_out_residuals**2) == approx(np.mean(left_out**2), rel=error)
    assert fit.coefficients == approx(coefficients, abs=error * np.abs(coefficients).max() or 1e-15)
    assert fit.residuals == approx(y - x @ coefficients - level, abs=10 * error)
    assert fit.intercept == approx(level, rel=10 * error)


def gram_condition(x, weights, intercept):
    rows = np.sqrt(weights)[:, None] * np.c_[x, np.ones((len(x), int(intercept)))]
    values = np.linalg.svd(rows, compute_uv=False)
    return (values[0] / values[values > 1e-9].min(initial=np.inf)) ** 2


def fitted(x, y, groups, members, ridge, intercept):
    draws = map(Draw.of_weights, members)
    return Regression(x, y, groups, intercept=intercept).fit(draws, ridge)[0]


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


KINDS = ["plain", "duplicate rows", "collinear columns", "leverage of one"]
SINGLES = np.arange(15)
# Rows 0 and 3, copies in one kind of table, share a group. Rows 1 and 8, also copies, do not.
GROUPS = np.array([0, 1, 2, 0, 3, 3, 4, 5, 6, 2, 2, 2, 1, 7, 2])


@pytest.mark.slow
@pytest.mark.parametrize("groups", [SINGLES, GROUPS], ids=["rows", "groups"])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("d", [1, 3, 8, 9, 14, 15, 40])
@pytest.mark.parametrize("intercept", [True, False])
def test_left_out_residuals_equal_refitting(groups, kind, d, intercept):
    for ridge, (seed, sampling) in product([0, 1e-12, 0.1], enumerate(ROW_SAMPLINGS)):
        x, y, rng = table(kind, d, seed)
        members = [sampling.draw(rng, groups.max() + 1) for _ in range(2)]
        problem = x, y, groups, members, ridge, intercept
        check(fitted(*problem), *problem)


@pytest.mark.slow
@pytest.mark.parametrize("groups", [SINGLES, GROUPS], ids=["rows", "groups"])
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("d", [3, 9, 40])
@pytest.mark.parametrize("intercept", [True, False])
def test_nested_bags_and_the_ridge_path_equal_refitting(groups, kind, d, intercept):
    x, y, rng = table(kind, d, 0)
    count, ridges = groups.max() + 1, [0, 1e-4, 0.1, 50]
    regression = Regression(x, y, groups, intercept=intercept)
    for ridge, fit in zip(ridges, regression.ridge_path(ridges), strict=True):
        check(fit, x, y, groups, [np.ones(count)], ridge, intercept)
    orders, counts = [rng.permutation(count) for _ in range(2)], np.arange(1, count + 1)
    for ridge in (0, 0.1):
        fits = regression.fit([Draw(order, np.ones(count), counts) for order in orders], ridge)
        for size, fit in zip(counts, fits, strict=True):
            members = [np.isin(np.arange(count), order[:size]) * 1.0 for order in orders]
            check(fit, x, y, groups, members, ridge, intercept)


@pytest.mark.parametrize("d", [25, 60])
@pytest.mark.parametrize("scatter", [1e-2, 1e-5])
def test_scans_that_are_almost_copies_of_ill_conditioned_spectra(d, scatter):
    rng, groups = np.random.default_rng(0), np.arange(12).repeat(3)
    samples = rng.standard_normal((12, d)).cumsum(axis=1).cumsum(axis=1)
    x, y = samples[groups] + scatter * rng.standard_normal((36, d)), rng.standard_normal(12)[groups]
    members = [np.ones(12), *(rng.permutation(12) < size for size in (4, 7, 10))]
    fit = fitted(x, y, groups, [1.0 * member for member in members], 0, True)
    left_out = brute_force(x, y, groups, members, 0, True)[2]
    assert fit.left_out_residuals == approx(left_out, abs=1e-13 / scatter * np.abs(x).max() * 100)


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("ridge", [0, 0.5])
def test_bags_of_no_one_and_two_rows(intercept, ridge):
    x, y, _ = table("duplicate rows", 4, 0)
    members = [np.isin(np.arange(15), rows) * 2.0 for rows in ([], [4], [4, 5], [0, 3])]
    problem = x, y, SINGLES, members, ridge, intercept
    check(fitted(*problem), *problem)


@pytest.mark.parametrize("d", [4, 40])
def test_it_is_the_estimator_that_is_simulated(d):
    x, y, rng = table("plain", d, 0)
    members = [sampling.draw(rng, 15) for sampling in ROW_SAMPLINGS]
    fit = fitted(x, y, SINGLES, members, 0.01, False)
    assert fit.coefficients == approx(
        bagged_coefficients(x, y[:, None], list(map(Bag, members)), 0.01)[:, 0]
    )


def test_columns_in_very_different_units():
    x, y, _ = table("plain", 3, 0)
    units = np.array([1e-9, 1, 1e12])
    plain = fitted(x, y, SINGLES, [np.ones(15)], 0, True)
    regression = Regression((x + 50) * units, y, intercept=True)
    (by_bag,) = regression.fit([Draw.of_weights(np.ones(15))], 0)
    assert not by_bag.depends_on_column_scale
    for scaled in (by_bag, *regression.ridge_path([0])):
        assert scaled.coefficients * units == approx(plain.coefficients, rel=1e-9)
        assert scaled.left_out_residuals == approx(plain.left_out_residuals, rel=1e-9)


def test_a_very_tall_table_keeps_its_accuracy_in_single_precision():
    rng = np.random.default_rng(0)
    x, y = rng.standard_t(2, (4000, 6)), rng.standard_normal(4000)
    fit = fitted(x, y, np.arange(4000), [np.ones(4000)], 0, True)
    basis = np.linalg.qr(np.c_[np.ones(4000), x])[0]
    exact = (y - basis @ (y @ basis)) / (1 - (basis**2).sum(axis=1))
    # Only a leverage under 0.01 is found in single precision.
    assert fit.left_out_residuals == approx(exact, rel=rounding(0.01, np.float32))


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("weighted", [True, False])
def test_bags_with_dependent_rows_need_no_svd_of_their_own(intercept, weighted, monkeypatch):
    monkeypatch.delattr("bagrisk.learners.left_out.regression.svd_of_bag")
    x, y, rng = table("duplicate rows", 40, 0)
    x[10], x[12] = x[2] + x[4] - x[5], 0.3 * x[1] + 0.7 * x[11]
    orders, counts = [rng.permutation(15) for _ in range(3)], np.array([2, 5, 9, 13, 15])
    weights = rng.exponential(size=15) if weighted else np.ones(15)
    draws = [Draw(order, weights[order], counts) for order in orders]
    fits = Regression(x, y, intercept=intercept).fit(draws, 0)
    for count, fit in zip(counts, fits, strict=True):
        members = [weights * np.isin(SINGLES, order[:count]) for order in orders]
        check(fit, x, y, SINGLES, members, 0, intercept)


@pytest.mark.parametrize("gap", [1e-3, 1e-5])
def test_a_row_that_is_nearly_spanned_is_not_taken_for_a_dependent_one(gap):
    x, y, rng = table("duplicate rows", 40, 0)
    x[10] = x[2] + x[4] - x[5] + gap * rng.standard_normal(40)
    problem = x, y, SINGLES, [np.ones(15)], 0, True
    draw = Draw(SINGLES, np.ones(15), np.array([14, 15]))
    check(Regression(x, y, intercept=True).fit([draw], 0)[1], *problem)

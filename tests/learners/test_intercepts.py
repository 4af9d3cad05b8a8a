"""Members with an intercept, and with a kernel, against scikit-learn and a pseudo-inverse."""

from dataclasses import replace
from functools import partial
from math import inf

import numpy as np
import pytest
from pytest import approx
from scipy.special import expit
from sklearn import linear_model
from sklearn.metrics.pairwise import euclidean_distances, polynomial_kernel, rbf_kernel

from bagrisk.core.arrays import Frozen
from bagrisk.core.errors import RunError
from bagrisk.core.streams import Streams
from bagrisk.ensembles.bag import Bag
from bagrisk.learners.convex import solver
from bagrisk.learners.convex.learner import Convex
from bagrisk.learners.losses import LOGISTIC, SQUARED
from bagrisk.learners.ridge.learner import Ridge
from bagrisk.linalg.design import Design
from bagrisk.metrics import MEASURED
from bagrisk.montecarlo.replicate import run_replicate
from bagrisk.montecarlo.trial import Trial
from bagrisk.populations.kernels import Laplace, PolynomialKernel, Rbf
from bagrisk.populations.sample import DrawRequest
from bagrisk.populations.table import TableData
from tests.scenarios import EVERY_SAMPLING, on_table

N = 40


def data(d, labels=False):
    rng = np.random.default_rng(d)
    x = 3 + rng.standard_normal((N, d))
    y = 2 + x[:, 0] + rng.standard_normal(N)
    return x, np.sign(y - 4.5) if labels else y, rng


def slow_fit(x, y, bag, penalty):
    """Project the intercept's column out of the member's own rows."""
    own, others, weights = bag.view(x, np.c_[np.ones(N), y])
    own, (ones, y) = np.sqrt(weights)[:, None] * own, np.sqrt(weights) * others.T
    outside = np.eye(len(ones)) - np.outer(ones, ones) / (ones @ ones)
    left, values, right = np.linalg.svd(outside @ own, full_matrices=False)
    gains = np.divide(values, values**2 + penalty, where=values > 1e-9, out=0 * values)
    slopes = y @ left * gains @ right
    return bag.expanded(slopes[:, None], x.shape[1])[:, 0], ones @ (y - own @ slopes) / (
        ones @ ones
    )


@pytest.mark.parametrize("sampling", EVERY_SAMPLING, ids=repr)
@pytest.mark.parametrize("d", [3, 24, 70])
@pytest.mark.parametrize("kind", ["plain", "copies", "own columns"])
def test_least_squares(sampling, d, kind):
    x, y, rng = data(d)
    if kind == "copies":
        x[1], x[:, -1] = x[0], x[:, 0] > 5  # and a class that a bag may lack
    columns = np.arange(0, d, 2) if kind == "own columns" else None
    for ridge in (0, 0.1, inf):
        bag = replace(sampling.bag(rng, N), columns=columns)
        (fit,) = Ridge(ridge, intercept=True).fit(Design(x), y[:, None], [bag], rng)
        slopes, intercept = slow_fit(x, y, bag, N * ridge)
        assert np.r_[fit.slopes[:, 0], fit.intercepts] == approx(np.r_[slopes, intercept], abs=1e-6)


@pytest.mark.parametrize("d", [4, 90])
@pytest.mark.parametrize("by_newton", [False, True])
@pytest.mark.parametrize(
    ("loss", "ridge", "lasso"), [(LOGISTIC, 0.02, 0), (LOGISTIC, 30, 0), (SQUARED, 0.05, 0.4)]
)
def test_other_losses(monkeypatch, d, by_newton, loss, ridge, lasso):
    if by_newton:
        monkeypatch.setattr(solver, "ROUGH_STEPS", 0)
    x, y, rng = data(d, labels=loss == LOGISTIC)
    weights, total = rng.poisson(1.5, N) * 1.0, ridge + lasso / d**0.5
    (ours,) = Convex(ridge, loss, lasso, True).fit(Design(x), y[:, None], [Bag(weights)], rng)
    if loss == LOGISTIC:
        theirs = linear_model.LogisticRegression(
            C=1 / (N * ridge), solver="newton-cholesky", tol=1e-12
        )
    else:
        theirs = linear_model.ElasticNet(
            total / weights.mean(), l1_ratio=1 - ridge / total, tol=1e-13, max_iter=10**6
        )
    theirs.fit(x, y, weights)
    expected = np.r_[theirs.coef_.ravel(), theirs.intercept_]
    assert np.r_[ours.slopes[:, 0], ours.intercepts] == approx(expected, abs=2e-5)


def test_an_infinite_penalty_leaves_the_intercept():
    x, y, rng = data(3, labels=True)
    (fit,) = Convex(inf, LOGISTIC, 0, True).fit(Design(x), y[:, None], [Bag(np.ones(N))], rng)
    assert not fit.slopes.any() and expit(fit.intercepts) == approx(np.mean(y > 0))


def test_a_bag_of_one_class_has_no_intercept():
    x, y, rng = data(3, labels=True)
    with pytest.raises(RunError, match="all of one class"):
        list(Convex(1, LOGISTIC, 0, True).fit(Design(x), y[:, None], [Bag((y > 0) * 1.0)], rng))


@pytest.mark.parametrize(
    ("kernel", "theirs"),
    [
        (Rbf(0.5), partial(rbf_kernel, gamma=0.5 / 3)),
        (Laplace(2), lambda a, b: np.exp(-2 * euclidean_distances(a, b) / 3**0.5)),
        (PolynomialKernel(2), partial(polynomial_kernel, degree=2)),  # of rank 10
    ],
)
def test_a_kernel_fit_is_tested_on_the_other_rows(kernel, theirs):
    x, y, _ = data(3)
    found = on_table(
        TableData(Frozen(x), Frozen(y)), 25, kernel=kernel, sampling="none", ridge=0.01
    )
    train = np.isin(y, found.population.draw(DrawRequest(), Streams(0, 0)).responses)
    system = np.block(
        [[theirs(x[train], x[train]) + 0.25 * np.eye(25), np.ones((25, 1))], [np.ones(25), 0]]
    )
    *duals, intercept = np.linalg.solve(system, np.r_[y[train], 0])
    errors = (theirs(x, x[train]) @ duals + intercept - y) ** 2
    values = dict(zip(MEASURED, run_replicate([Trial(found, None, 0, draws=1)], 0)[0], strict=True))
    assert (values["test_error"], values["train_error"]) == approx(
        (errors[~train].mean(), errors[train].mean()), 1e-5
    )

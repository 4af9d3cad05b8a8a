"""Leverages and left-out residuals, against refits by a plain solver."""

import numpy as np
import pytest
from pytest import approx

from bagrisk.ensembles.bag import Bag
from bagrisk.learners.ridge.learner import Ridge
from bagrisk.linalg.design import Design


def plain_fit(x, y, weights, ridge, intercept):
    """The predictions for all the rows."""
    if not weights.any():
        return 0 * y
    shares = intercept * weights / weights.sum()
    centred, roots = x - shares @ x, np.sqrt(weights)[:, None]
    system = np.vstack([roots * centred, np.sqrt(len(x) * ridge) * np.eye(x.shape[1])])
    targets = np.vstack([roots * (y - shares @ y), np.zeros((x.shape[1], y.shape[1]))])
    left, values, right = np.linalg.svd(system, full_matrices=False)
    inverse = np.divide(1, values, out=0 * values, where=values > 1e-9)
    return centred @ (right.T * inverse) @ (left.T @ targets) + shares @ y


@pytest.mark.parametrize("d", [3, 11, 12, 13, 40])
@pytest.mark.parametrize("ridge", [0, 1e-5, 0.3])
@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("kind", ["plain", "copies and a rare class", "one row", "columns"])
def test_each_residual_is_that_of_a_refit_without_its_row(d, ridge, intercept, kind):
    rng = np.random.default_rng(d)
    x, y = rng.standard_normal((16, d)), rng.standard_normal((16, 2))
    weights = np.r_[rng.integers(1, 4, 12), np.zeros(4)]
    if kind == "copies and a rare class":
        x[1], x[:, 0] = x[0], np.arange(16) == 5
    if kind == "one row":
        weights[1:] = 0
    bag = Bag(weights, columns=np.arange(0, d, 2) if kind == "columns" else None)
    found, own = Ridge(ridge, intercept).left_out(Design(x), y, bag), bag.own_columns(x)
    refits = [
        plain_fit(own, y, weights * (np.arange(16) != i), ridge, intercept)[i] for i in range(16)
    ]
    assert found.residuals == approx(y - refits, rel=1e-6, abs=1e-8)
    assert 1 - found.slack == approx(
        np.trace(plain_fit(own, np.eye(16), weights, ridge, intercept)) / 16
    )

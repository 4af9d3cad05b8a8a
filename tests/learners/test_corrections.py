"""On a large X, the last gradient steps use single precision, and lose nothing by it."""

import numpy as np
import pytest
from pytest import approx

from bagrisk.learners.convex import solver
from bagrisk.learners.convex.problem import Problems
from bagrisk.learners.losses import LOGISTIC, SQUARED, Huber


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
@pytest.mark.parametrize(("loss", "lasso"), [(SQUARED, 0.02), (Huber(1.0), 0), (LOGISTIC, 0.005)])
def test_corrections_in_single_precision_reach_the_minimiser(monkeypatch, loss, lasso, unit):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((250, 130))
    y = np.sign(x[:, :5].sum(axis=1) + rng.standard_normal((4, 250)))
    weights, masks = rng.poisson(1.0, (4, 250)) / 250, 1.0 * (rng.random((4, 130)) < 0.8)
    problems = Problems(unit * x, y, weights, loss, 0.05 * unit**2, lasso * unit, masks)
    monkeypatch.delattr(solver, "solve_by_newton")  # so the corrections must be enough
    found = solver.solve_all(problems)
    monkeypatch.setattr(solver, "LEAST_FOR_CORRECTIONS", np.inf)
    assert unit * found == approx(unit * solver.solve_all(problems), abs=1e-7)

"""A grid of theory, which is solved all at once, against its cases one by one."""

import numpy as np
import pytest

import bagrisk
from bagrisk.limits import linear
from tests.scenarios import study_of

GRID = {
    "gamma": [1e-3, 0.3, 0.6 - 1e-9, 0.6, 0.6 + 1e-9, 2, 40],
    "ridge": [0, 1e-30, 1e-12, 0.1, 1e20, "inf"],
    "bags": [1, 7, "inf"],
    "sigma": [0, 1],
    "r": [0, 2],
    "n": 1000,
}


@pytest.mark.parametrize(
    "settings",
    [
        {"theta": [0.6, 1], "delta": 0.1},
        {"theta": 0.6, "sampling": ["multinomial", "gaussian"], "signal": {"top": 1}, "n": 1200},
        {"sampling": "exponential", "covariance": {"eigenvalues": [1e6, 1e-3, 0]}},
        {"theta": 0.6, "covariance": {"eigenvalues": [4, 1]}, "test_covariance": "identity"},
    ],
)
def test_a_grid_has_the_values_of_its_cases_alone(settings, monkeypatch):
    spec, counts, solve = GRID | settings, [], linear._limits_together
    if "signal" in settings:
        spec["gamma"] = GRID["gamma"][:4]
    monkeypatch.setattr(
        linear, "_limits_together", lambda own, *rest: counts.append(len(own)) or solve(own, *rest)
    )
    table = bagrisk.theory(spec)
    assert sum(counts) > len(table) / 2
    for case, row in zip(study_of(spec).cases, table.to_dict("records"), strict=True):
        alone = case.theory.metrics
        np.testing.assert_allclose([row[name] for name in alone], list(alone.values()), rtol=1e-11)

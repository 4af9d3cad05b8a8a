"""The theory and the simulation share no formula, not even through a third package."""

import sys
from pathlib import Path

import pytest

import bagrisk
from bagrisk.learners.losses import LOGISTIC, Huber
from bagrisk.limits.theories import limit_of
from bagrisk.montecarlo.replicate import run_replicate
from bagrisk.montecarlo.trial import Trial
from bagrisk.populations.covariances import Autoregressive
from tests.scenarios import features, scenario

ROOT = str(Path(bagrisk.__file__).parent)
# What both may call. Each says what the problem is, and computes nothing of its answer.
DESCRIPTIONS = {
    *("d", "fitted_columns", "count", "sizes", "split_by_shares", "theta", "law", "bernoulli"),
    *("proportional", "eigenvalues", "eigenvectors", "is_diagonal", "variances", "coordinates"),
    *("_ar1_density", "noise_law", "noise_variance", "variance", "mixture", "is_constant"),
    *("_ar1_eigenvectors", "_ar1_phase", "_ar1_frequencies", "is_shifted"),
    *("changed_fields", "__hash__", "__eq__", "__post_init__", "needs_labels", "moved"),
}
CASES = [
    {"delta": 0.3, "covariance": Autoregressive(0.5)},
    {"column_share": 0.5, "covariance": Autoregressive(0.5)},
    {"features": features(1.0, "relu")},
    {"loss": Huber(), "lasso": 0.1, "delta": 0.3},
    {"loss": LOGISTIC, "response": "logistic"},
]


def called_by(function):
    """The functions of bagrisk that run, as (file, name)."""
    seen = set()

    def note(frame, event, argument):
        code = frame.f_code
        if event == "call" and code.co_filename.startswith(ROOT) and code.co_name[0] != "<":
            seen.add((code.co_filename, code.co_name))

    sys.setprofile(note)
    try:
        function()
    finally:
        sys.setprofile(None)
    return seen


@pytest.mark.parametrize("settings", CASES, ids=lambda settings: " ".join(settings))
def test_only_descriptions_are_called_by_both(settings):
    found = scenario(1.5, n=40, bags=3, ridge=0.1, **settings)
    theory = called_by(lambda: limit_of(found))
    simulation = called_by(lambda: run_replicate([Trial(found, 0.1, 0)], 0))
    shared = {name for _, name in theory & simulation if not name.startswith("has_")}
    assert len(theory) > 10 and len(simulation) > 10
    assert shared <= DESCRIPTIONS

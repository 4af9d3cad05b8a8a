"""Each metric is measured apart from its theory: if that alone is made wrong, they disagree."""

import pytest

import bagrisk
from bagrisk.limits.losses.scores import NormalScores
from tests.scenarios import study_of

SHARED = {"n": 100, "gamma": 1, "sampling": "subsample", "theta": 0.6, "bags": 2, "ridge": 0.3}
FAMILIES = {
    "least squares": {"delta": 0.3},
    "columns": {"column_share": 0.5, "delta": 0.3},
    "random features": {"width": 1, "test_n": 100},
    "huber": {"loss": "huber", "delta": 0.3},
    "lasso": {"lasso": 0.3, "delta": 0.3},
    "logistic": {"loss": "logistic", "response": "logistic", "r": 2},
}
PAIRS = [
    (family, metric)
    for family, settings in FAMILIES.items()
    for metric in study_of(SHARED | settings).cases[0].simulation.metrics
]


@pytest.mark.slow
@pytest.mark.parametrize(("family", "metric"), PAIRS)
def test_a_theory_that_alone_is_wrong_disagrees(
    monkeypatch, miscalculate, tmp_path, family, metric
):
    spec = SHARED | FAMILIES[family] | {"judge": metric, "within": 0.1}
    assert bagrisk.compare(spec, cache=tmp_path)["verdict"][0] == "agree"

    if metric == "rescaled_train_error":
        metric = "train_error"  # from which the theory's is worked out
    miscalculate(1.25, metric)
    assert bagrisk.compare(spec, cache=tmp_path)["verdict"][0] == "disagree"


@pytest.mark.parametrize("entries", ["gaussian", "rademacher"])
@pytest.mark.parametrize("metric", ["error_rate", "log_loss"])
def test_the_simulation_does_not_use_the_theory_s_formula_for_labels(monkeypatch, metric, entries):
    right = getattr(NormalScores, metric).fget
    monkeypatch.setattr(NormalScores, metric, property(lambda margins: 1.25 * right(margins)))
    spec = SHARED | FAMILIES["logistic"] | {"judge": metric, "entries": entries, "within": 0.1}
    assert bagrisk.compare(spec)["verdict"][0] == "disagree"

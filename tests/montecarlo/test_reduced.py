"""The reduced draw has the law of the full one."""

import numpy as np
import pytest
from pytest import approx
from scipy import stats

from bagrisk.core.streams import Streams
from bagrisk.metrics import MEASURED
from bagrisk.montecarlo import replicate
from bagrisk.montecarlo.trial import Trial
from bagrisk.populations import drawing, reduced
from bagrisk.populations.covariances import Blocks
from bagrisk.populations.signals import BlockSignal, TopSignal
from tests.scenarios import sample_of, scenario

UNEVEN = Blocks((4.0, 0.5), (0.2, 0.8))
SETTINGS = [
    {},
    {"signal": TopSignal(1), "ridge": 0.2},
    {"covariance": UNEVEN, "sampling": "exponential", "ridge": 0.2},
    {"covariance": UNEVEN, "signal": BlockSignal((0.3, 0.7))},
]


@pytest.mark.slow
@pytest.mark.parametrize("settings", SETTINGS)
def test_every_metric_has_the_same_law(monkeypatch, settings):
    """At n = 3 and d = 15, a degree of freedom out of place would show."""
    trial = Trial(scenario(5, n=3, bags=2, **settings), 0.5, 0)

    def replicates():
        values = np.array([replicate.run_replicate([trial], i)[0] for i in range(2000)])
        return dict(zip(MEASURED, values.T, strict=True))

    assert reduced.can_reduce(trial.scenario.population, trial.request)
    few = replicates()
    monkeypatch.setattr(drawing, "can_reduce", lambda population, draws: False)
    full = replicates()
    for name in ("bias", "variance", "train_error", "norm2", "ridge_distance2"):
        assert stats.ks_2samp(few[name].round(10), full[name].round(10)).pvalue > 1e-3


def test_the_gram_matrix_is_wishart():
    population = scenario(4, n=3).population
    draws = [reduced.draw_reduced(population, Streams(0, i), 4) for i in range(4000)]
    grams = np.array([draw.rows @ draw.rows.T for draw in draws])
    assert grams.mean(axis=0) == approx(12 * np.eye(3), abs=0.3)
    assert grams.var(axis=0) == approx(12 + 12 * np.eye(3), rel=0.1)
    products = np.mean([draw.signals.T @ draw.signals for draw in draws], axis=0)
    assert products == approx(np.eye(4), abs=0.025)


def test_the_draw_does_not_grow_with_d():
    shapes = [sample_of(scenario(g, n=20), Streams(0, 0)).design.matrix.shape for g in (2, 1e5)]
    assert shapes == [(20, 24)] * 2


@pytest.mark.parametrize("settings", SETTINGS)
def test_the_shared_gram_matrix_is_that_of_the_rows(settings):
    for gamma in (4, 9, 40):
        draw = reduced.draw_reduced(scenario(gamma, n=6, **settings).population, Streams(0, 0), 4)
        assert draw.gram() == approx(draw.rows @ draw.rows.T, rel=1e-12, abs=1e-12)

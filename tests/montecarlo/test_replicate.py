"""What a replicate measures, against exact values for its X."""

from dataclasses import replace
from itertools import combinations, islice
from math import inf

import numpy as np
import pytest
from pytest import approx
from scipy.spatial.distance import cdist

from bagrisk.core.arrays import Frozen
from bagrisk.core.streams import Streams
from bagrisk.ensembles.bag import Bag
from bagrisk.ensembles.samplings import Subsample
from bagrisk.metrics import MEASURED
from bagrisk.montecarlo.replicate import run_replicate
from bagrisk.montecarlo.trial import Trial
from bagrisk.populations import feature_map
from bagrisk.populations.covariances import Autoregressive, PowerLaw
from bagrisk.populations.entries import ENTRIES
from bagrisk.populations.kernels import Rbf
from bagrisk.populations.signals import BlockSignal
from bagrisk.populations.table import TableData
from tests.learners.slow import sketch_of, slow_coefficients
from tests.scenarios import (
    EVERY_SAMPLING,
    bags_of,
    blocks,
    features,
    on_table,
    profile,
    sample_of,
    scenario,
)


@pytest.fixture
def hold(monkeypatch):
    """Hold the named streams at their first replicate, and let the others vary."""
    named = Streams.named

    def hold(*held):
        def patched(self, *name):
            return named(replace(self, replicate=0) if name[0] in held else self, *name)

        monkeypatch.setattr(Streams, "named", patched)

    return hold


def measured(found, reps):
    values = np.array([run_replicate([Trial(found, 0.0, 0)], i)[0] for i in range(reps)])
    return dict(zip(MEASURED, values.T, strict=True))


def lemma_2_1(x, beta, t, sigma, members):
    """The exact bias and variance for fixed X, weights and β."""
    n, d = x.shape
    squares = [sketch_of(member).T @ sketch_of(member) for member in members]
    covariances = [x.T @ square @ x / n for square in squares]
    inverses = [np.linalg.pinv(covariance, rcond=1e-11) for covariance in covariances]
    nulls = [np.eye(d) - i @ c for i, c in zip(inverses, covariances, strict=True)]
    smoothers = [i @ x.T @ square for i, square in zip(inverses, squares, strict=True)]
    bias = np.mean([beta @ k @ np.diag(t) @ m @ beta for k in nulls for m in nulls])
    traces = [np.trace(k @ m.T @ np.diag(t)) / n**2 for k in smoothers for m in smoothers]
    return bias, sigma**2 * np.mean(traces)


def within_error(values, exact):
    return abs(values.mean() - exact) <= 4 * values.std() / np.sqrt(len(values)) + 1e-10


def fixed_signal(gamma, **settings):
    signal = BlockSignal((0.8, 0.2))
    return scenario(gamma, covariance=blocks(3, 0.5), signal=signal, r=2, sigma=1.5, **settings)


@pytest.mark.slow
@pytest.mark.parametrize("sampling", EVERY_SAMPLING, ids=repr)
@pytest.mark.parametrize("gamma", [0.2, 1.6])
def test_lemma_2_1(hold, sampling, gamma):
    hold("rows", "members")
    found = fixed_signal(gamma, n=20, sampling=sampling, bags=3)
    population, streams = found.population, Streams(0, 0)
    x = sample_of(found, streams).design.matrix
    beta = 2 * population.signal.coordinates(population.covariance, population.d)
    members = list(islice(bags_of(found, streams), 3))
    t = population.covariance.eigenvalues(population.d)
    bias, variance = lemma_2_1(x, beta, t, 1.5, members)
    values = measured(found, 200)
    assert values["bias"] == approx(bias, abs=1e-10)
    assert within_error(values["variance"], variance)


@pytest.mark.slow
def test_an_infinite_ensemble_is_measured_without_bias(hold):
    hold("rows")
    found = fixed_signal(2, n=6, sampling=Subsample(1 / 3), bags=inf)
    population = found.population
    x = sample_of(found, Streams(0, 0)).design.matrix
    beta = 2 * population.signal.coordinates(population.covariance, 12)
    every_bag = [Bag(np.isin(np.arange(6), rows) * 1.0) for rows in combinations(range(6), 2)]
    bias, variance = lemma_2_1(x, beta, population.covariance.eigenvalues(12), 1.5, every_bag)
    values = measured(found, 1500)
    assert within_error(values["bias"], bias)
    assert within_error(values["variance"], variance)
    assert not within_error(
        values["bias"], measured(found.with_setting("bags", 10), 300)["bias"].mean()
    )


def test_the_other_metrics_follow_their_definitions():
    found = scenario(1.5, n=20, bags=4, r=2, sigma=0, delta=0.3, ridge=0.05)
    sample = sample_of(found, Streams(0, 0))
    x, y = sample.design.matrix, 2 * sample.responses[:, :4]
    members = list(islice(bags_of(found, Streams(0, 0)), 4))
    fit = slow_coefficients(x, y, members, 0.05)
    ridge = slow_coefficients(x, y, [Bag(np.ones(20))], 0.7)
    values = dict(zip(MEASURED, run_replicate([Trial(found, 0.7, 0)], 0)[0], strict=True))
    risk, norm2 = values["risk"], np.sum(fit**2) / 4
    assert values["train_error"] == approx(np.mean((y - x @ fit) ** 2))
    assert values["norm2"] == approx(norm2)
    assert values["ridge_distance2"] == approx(np.sum((fit - ridge) ** 2) / 4)
    # Each fit has its own norm, and on a Gaussian row its own mean absolute error.
    errors = np.linalg.norm(fit - 2 * sample.moments.truth[:, :4], axis=0) * np.sqrt(2 / np.pi)
    attack = 0.09 * norm2 + 0.6 * np.mean(np.linalg.norm(fit, axis=0) * errors)
    assert values["adversarial_risk"] == approx(risk + attack)


@pytest.mark.parametrize("entries", ENTRIES)
def test_rows_have_the_covariance_and_the_entries_asked_for(entries):
    covariance = Autoregressive(0.7)
    found = scenario(3 / 60_000, n=60_000, covariance=covariance, entries=entries)
    basis, t = covariance.eigenvectors(3), covariance.eigenvalues(3)
    rows = sample_of(found, Streams(0, 0)).design.matrix
    assert np.cov((rows @ basis.T).T)[0] == approx([1, 0.7, 0.49], abs=0.025)
    kurtosis = np.mean((rows / np.sqrt(t) @ basis.T) ** 4)
    assert kurtosis == approx({"gaussian": 3, "rademacher": 1, "student": 4}[entries], rel=0.05)


def test_the_surrogate_follows_true_features_under_a_weight_profile():
    rows = profile([[2.0, 0.2], [0.3, 1.0]], [0.4, 0.6], tile=100)
    neurons = profile([[3.0, 0.1], [0.0, 0.5]], tile=100)

    def risks(**others):
        found = scenario(
            n=80, sampling="none", ridge=0.05, profile=rows, features=features(1.5, **others)
        )
        return measured(found, 60)["risk"]

    exact = risks(weight_profile=neurons)
    assert within_error(risks(weight_profile=neurons, surrogate=True) - exact, 0)
    assert not within_error(risks(surrogate=True) - exact, 0)


def test_an_ill_conditioned_kernel_has_the_fit_of_a_direct_solve():
    rng = np.random.default_rng(0)
    x = rng.standard_normal((260, 4))
    data = TableData(Frozen(x), Frozen(np.sin(x).sum(axis=1) + 0.1 * rng.standard_normal(260)))
    found = on_table(data, 200, sampling="none", kernel=Rbf(0.4), ridge=1e-6, intercept=False)
    x, y, test_x, test_y = data.ready(*found.population._divided(Streams(0, 0)))
    kernel = np.exp(-0.1 * cdist(np.vstack([x, test_x]), x, "sqeuclidean"))
    assert 1e10 < np.linalg.cond(kernel[:200]) < 1e14
    errors = kernel[200:] @ np.linalg.solve(kernel[:200] + 2e-4 * np.eye(200), y) - test_y
    trial = Trial(found, None, 0, 1)
    measured = run_replicate([trial], 0)[0, trial.columns.index("test_error")]
    assert measured == approx(np.mean(errors**2), rel=1e-7)


def wide_features(activation, n=60, d=300, **others):
    return scenario(d / n, n=n, sampling="none", features=features(1.2, activation), **others)


@pytest.mark.parametrize("activation", ["tanh", "cube", "relu"])
def test_inputs_in_single_precision_leave_a_fit_with_no_penalty_as_it_is(monkeypatch, activation):
    single = run_replicate([Trial(wide_features(activation), None, 0)], 0)
    monkeypatch.setattr(feature_map, "LEAST_COLUMNS", np.inf)
    double = run_replicate([Trial(wide_features(activation), None, 0)], 0)
    assert single == approx(double, rel=1e-4, abs=1e-20, nan_ok=True)
    assert not np.array_equal(single, double, equal_nan=True)


@pytest.mark.parametrize(
    "found",
    [
        wide_features("identity"),
        wide_features("tanh", covariance=blocks(1e-4)),  # where tanh is all but linear
        wide_features("tanh", covariance=PowerLaw(1.5)),
        wide_features("relu", covariance=blocks(1e-30)),
        wide_features("relu", n=10_000),
    ],
    ids=["linear", "nearly linear", "few directions", "tiny", "many rows"],
)
def test_inputs_stay_in_double_precision_where_a_fit_could_see_the_rounding(found):
    population = found.population
    variances = population.training_classes.variances
    assert not feature_map.hides_rounding(population.features, population.n, variances)

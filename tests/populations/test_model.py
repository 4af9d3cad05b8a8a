"""Samplings, covariances and activations against their definitions."""

import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.integrate import quad

from bagrisk.core.arrays import split_by_shares
from bagrisk.core.errors import SettingError
from bagrisk.ensembles.samplings import Multinomial, Subsample
from bagrisk.populations.activations import ACTIVATIONS, Polynomial
from bagrisk.populations.covariances import Autoregressive, Explicit, PowerLaw
from tests.scenarios import EVERY_SAMPLING


@given(st.integers(0, 2**32))
def test_lemma_2_2_bootstrap_counts_are_poisson(seed):
    n = 40_000
    counts = Multinomial(1 - 1 / math.e).draw(np.random.default_rng(seed), n)
    assert counts.sum() == n
    for k in range(5):
        assert np.mean(counts == k) == approx(1 / math.e / math.factorial(k), abs=0.012)


@pytest.mark.parametrize("sampling", EVERY_SAMPLING, ids=repr)
def test_draws_follow_the_stated_law(sampling):
    rng, n, law = np.random.default_rng(0), 200, sampling.law()
    members = [sampling.draw(rng, n) for _ in range(20 if sampling.mixes_rows else 1500)]
    weights = np.array([w if w.ndim == 1 else np.linalg.eigvalsh(w.T @ w) for w in members])
    sizes = (weights > 1e-10).sum(axis=1)
    assert sizes.mean() / n == approx(law.theta, abs=0.006)
    assert sizes.var() == approx(sampling.size_variance(n, law.theta), rel=0.12)
    for c in (0.3, 5):
        expected = law.probabilities @ (law.values * c / (1 + law.values * c))
        assert np.mean(weights * c / (1 + weights * c)) == approx(expected, rel=0.01)


@pytest.mark.parametrize(("theta", "rows"), [(0.29, 29), (0.57, 57), (1, 100)])
def test_a_ratio_is_rounded_to_a_count(theta, rows):
    assert Subsample(theta).draw(np.random.default_rng(0), 100).sum() == rows


def test_a_ratio_that_rounds_to_no_rows_is_refused():
    with pytest.raises(SettingError, match="rounds to none"):
        Subsample(0.004).at_size(100)


@given(st.integers(1, 500), st.lists(st.floats(0.01, 1), min_size=1, max_size=9))
def test_shares_split_a_total(total, masses):
    shares = np.array(masses) / sum(masses)
    counts = np.array(split_by_shares(total, shares))
    assert counts.sum() == total
    assert np.abs(counts - shares * total).max() <= 1 + 1e-9


@pytest.mark.parametrize("rho", [-0.9, 0, 0.5, 0.999])
@pytest.mark.parametrize("d", [1, 2, 37])
def test_ar1_is_diagonalised(rho, d):
    values, vectors = Autoregressive(rho).eigenvalues(d), Autoregressive(rho).eigenvectors(d)
    lags = np.abs(np.subtract.outer(np.arange(d), np.arange(d)))
    assert vectors * values @ vectors.T == approx(rho**lags, abs=1e-11)
    assert vectors.T @ vectors == approx(np.eye(d), abs=1e-11)


def test_a_power_law_has_mean_one():
    assert PowerLaw(1).eigenvalues(3) == approx(np.array([6, 3, 2]) * 3 / 11)


def test_a_singular_matrix_has_exact_zeros():
    factor = np.random.default_rng(0).standard_normal((6, 2))
    assert np.count_nonzero(Explicit.from_matrix(factor @ factor.T).eigenvalues(6)) == 2


@pytest.mark.parametrize(
    ("matrix", "cause"), [([[1, 0.5], [0, 1]], "not symmetric"), ([[1, 2], [2, 1]], "negative")]
)
def test_a_matrix_that_is_no_covariance_is_refused(matrix, cause):
    with pytest.raises(SettingError, match=cause):
        Explicit.from_matrix(np.array(matrix, dtype=float))


@pytest.mark.parametrize("activation", [*ACTIVATIONS.values(), Polynomial((1, -2, 0.5, 0, 0.1))])
@pytest.mark.parametrize("tau", [0.2, 1, 30])
def test_activations_split_as_defined(activation, tau):
    def mean(function):
        def integrand(z):
            return function(z, activation(np.array(tau * z))) * math.exp(-z * z / 2)

        return quad(integrand, -14, 14, points=[-0.1, 0, 0.1])[0] / math.sqrt(2 * math.pi)

    a, centre = mean(lambda z, f: z * f) / tau, mean(lambda z, f: f)
    b2 = mean(lambda z, f: (f - centre - a * tau * z) ** 2)
    assert np.ravel(activation.split(np.array([tau]))) == approx([a, b2], rel=1e-7, abs=1e-12)


def test_each_sampling_keeps_the_name_of_its_stream():
    """A change here changes every simulated value for a given seed."""
    assert [repr(sampling.stream_name) for sampling in EVERY_SAMPLING] == [
        "AllRows()",
        *(f"{name}(theta=0.6)" for name in ("Bernoulli", "Subsample", "Multinomial")),
        "Jackknife()",
        "Exponential()",
        *(f"{name}Sketch(theta=0.6)" for name in ("Orthogonal", "Gaussian")),
        "Discrete(values=(0.0, 0.5, 4.0), probabilities=(0.3, 0.5, 0.2))",
    ]

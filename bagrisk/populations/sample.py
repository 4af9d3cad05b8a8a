"""One draw of the data.

A covariance's rows are given in its eigenbasis, where the risk is a weighted sum of squares. Ridge
on all the columns rotates with them, so no metric changes. Any other fit takes `real_design`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Enum
from functools import cache, cached_property, partial

import numpy as np
from numpy.random import Generator

from bagrisk.core.arrays import Array, Indices
from bagrisk.core.streams import Streams
from bagrisk.linalg.design import Design
from bagrisk.montecarlo.new_rows import LEAST_NEW_ROWS, DrawnRows, GaussianRows, NewRows
from bagrisk.montecarlo.trial import DRAWS
from bagrisk.populations.entries import ENTRIES
from bagrisk.populations.feature_map import FeatureMap
from bagrisk.populations.noises import GAUSSIAN
from bagrisk.populations.profiles import Profile
from bagrisk.populations.reduced import at_full_size, can_reduce, draw_reduced, with_every_signal
from bagrisk.populations.shared_columns import SharedColumns
from bagrisk.scenario import Population, Scenario


@dataclass(frozen=True, eq=False)
class Sample:
    """The features, and responses Y = [Xβ₁.., ε₁..] with r = σ = 1.

    The fit is linear in y, so the first columns give the bias and the last `draws` the variance,
    and both scale to any r and σ afterwards. The risk of coefficients b is ‖Ab − `test_truth`‖².
    """

    design: Design
    responses: Array  # (n, k)
    test_design: Array  # A: weighted test rows, or the diagonal Σ^½ as a vector
    test_truth: Array
    draws: int
    test_weights: Array | None = None  # what multiplies each test row, if there are rows
    is_scaled: bool = False  # whether the responses have their real r and σ after all
    population: Population | None = None  # if X is in the eigenbasis of its covariance
    redrawn: Callable[[int], "Sample"] | None = None  # with a member's own random features
    draw_new_rows: Callable[[], NewRows] = GaussianRows
    has_intercept: bool = False  # whether a fit has one more coefficient, after those of X
    is_exact: bool = False  # see `draw_sample`

    @property
    def new_rows(self) -> NewRows:
        return self.draw_new_rows()

    @property
    def basis(self) -> Array | None:
        """U, if X is really `design` times Uᵀ."""
        if self.population is None:
            return None
        return self.population.covariance.eigenvectors(self.population.d)

    @cached_property
    def real_design(self) -> Design:
        return self.design if self.basis is None else Design(self.design.matrix @ self.basis.T)

    def test_residuals(self, coefficients: Array) -> Array:
        """The squared length of a column is its risk."""
        if self.test_design.ndim == 1:
            return self.test_design[:, None] * coefficients - self.test_truth
        return self.test_design @ coefficients - self.test_truth

    def train_residuals(self, coefficients: Array) -> Array:
        """(y − Xβ̂)/√n: the squared length of a column is its training error."""
        return (self.responses - self.design.matrix @ coefficients) / math.sqrt(self.design.n)


class Size(Enum):
    """How many columns of X a fit needs."""

    ANY = "as few as keep its law"
    LIFTED = "all d, as the reduced draw turned at random, so that a ridge fit would not differ"
    DRAWN = "all d, drawn directly"


def size_needed(scenario: Scenario) -> Size:
    if scenario.estimator.takes_columns:
        return Size.DRAWN
    if scenario.estimator.objective is not None:
        return Size.LIFTED
    return Size.ANY if scenario.is_linear_fit else Size.DRAWN


def is_reduced(population: Population, draws: int, size: Size) -> bool:
    return size is not Size.DRAWN and can_reduce(population, draws)


def draw_sample(
    population: Population,
    streams: Streams,
    draws: int = DRAWS,
    columns: SharedColumns | None = None,
    *,
    size: Size = Size.ANY,
    exact: bool = False,
) -> Sample:
    """With so many signals and noise vectors. At `Size.ANY`, X may have under d columns.

    `columns` saves work where several white populations are drawn, and changes no value. If it is
    `exact`, X is the same, and the signals and noise vectors are whole bases with the right second
    moments. The mean of a quadratic form over those is its expectation.
    """
    if is_reduced(population, draws, size):
        drawn = draw_reduced(population, streams, draws)
        drawn = at_full_size(drawn, population, streams, draws) if size is Size.LIFTED else drawn
        if exact and population.signal.is_random:
            drawn = with_every_signal(drawn, population)
        noise = _noise(population, streams, draws, exact)
        responses, truth = _responses(drawn.rows, drawn.signals, noise)
        deviations = np.sqrt(drawn.variances)
        return Sample(
            Design(drawn.rows),
            responses,
            deviations,
            deviations[:, None] * truth,
            noise.shape[1],
            population=population,
            is_exact=exact,
        )

    n, d, features = population.n, population.d, population.features
    variances, _ = _classes(population, population.profile)
    counts = np.array([n]) if population.profile is None else population.profile.counts(n)
    if population.is_white:
        design = (columns or SharedColumns(population, streams)).design(d)
    else:
        rng = streams.named("rows", n, d, population.entries)
        design = Design(_draw_rows(population, variances, counts, rng))
    rows = design.matrix

    signals = population.signal.draw(streams.named("signal", d), population.covariance, d, draws)
    if exact and population.signal.is_random:
        signals = np.eye(d)
    noise = _noise(population, streams, draws, exact)
    (responses, truth), draws = _responses(rows, signals, noise), noise.shape[1]

    test_variances, test_shares = _classes(population, population.test_profile)
    if features is None:
        deviations = np.sqrt(test_shares @ test_variances)
        return Sample(
            design,
            responses,
            deviations,
            deviations[:, None] * truth,
            draws,
            population=population,
            draw_new_rows=cache(partial(_new_rows, population, streams)),
            is_exact=exact,
        )

    # Every test class gets a row, and a weight that makes its share exact.
    test_counts = np.maximum(np.rint(test_shares * features.test_n), test_shares > 0).astype(int)
    rng = streams.named("test rows", d, population.entries)
    test_rows = _draw_rows(population, test_variances, test_counts, rng)
    roots = np.sqrt(test_shares.repeat(test_counts) / test_counts.repeat(test_counts))[:, None]
    test_truth = roots * (test_rows @ truth)

    def with_features(member: int) -> Sample:
        transform = FeatureMap(features, n, d, streams, member)
        design = Design(transform(rows, variances, counts, "training"))
        test_design = roots * transform(test_rows, test_variances, test_counts, "test")
        return Sample(design, responses, test_design, test_truth, draws, roots[:, 0])

    return replace(with_features(0), redrawn=with_features)


def _new_rows(population: Population, streams: Streams) -> NewRows:
    if population.entries == "gaussian":
        return GaussianRows()
    rng, count = streams.named("new rows", population.d), max(population.n, LEAST_NEW_ROWS)
    return DrawnRows(_draw_rows(population, np.ones((1, population.d)), np.array([count]), rng))


def _noise(population: Population, streams: Streams, draws: int, exact: bool) -> Array:
    n = population.n
    if exact:  # an infinite variance comes here only with σ = 0
        variance = population.noise.variance
        return math.sqrt(n * variance if variance < math.inf else n) * np.eye(n)
    noise = streams.named("noise", n).standard_normal((n, draws))
    if population.noise != GAUSSIAN:
        noise *= population.noise.scales(streams.named("noise's scale", n), noise.shape)
    return noise


def _responses(rows: Array, signals: Array, noise: Array) -> tuple[Array, Array]:
    """Y, and the true coefficients of each of its columns."""
    no_signal = np.zeros((len(signals), noise.shape[1]))
    return np.hstack([rows @ signals, noise]), np.hstack([signals, no_signal])


def _classes(population: Population, profile: Profile | None) -> tuple[Array, Array]:
    """Variances (classes, d) and shares. A covariance is one class."""
    if profile is None:
        return population.covariance.eigenvalues(population.d)[None, :], np.ones(1)
    return profile.variances, np.array(profile.shares)


def _draw_rows(population: Population, variances: Array, counts: Indices, rng: Generator) -> Array:
    """`counts[c]` rows of each class c, one class after another."""
    d = population.d
    rows = ENTRIES[population.entries](rng, (int(counts.sum()), d))
    # Gaussian entries look the same in every basis; others must really be rotated.
    if population.entries != "gaussian":
        basis = population.covariance.eigenvectors(d)
        rows = rows if basis is None else rows @ basis
    if (variances != 1).any():
        for block, row in zip(np.split(rows, counts.cumsum()[:-1]), variances, strict=True):
            block *= np.sqrt(row)
    return rows

"""One draw of the data.

A covariance's rows are given in its eigenbasis. Rotating the columns of X rotates every member's
coefficients with them, so no metric changes, and the risk becomes a weighted sum of squares.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from bagrisk.estimator.design import Design
from bagrisk.model.arrays import Array, Indices
from bagrisk.model.entries import ENTRIES
from bagrisk.model.profiles import Profile
from bagrisk.model.scenario import Population
from bagrisk.montecarlo.columns import SharedColumns
from bagrisk.montecarlo.feature_map import FeatureMap
from bagrisk.montecarlo.reduced import at_full_size, can_reduce, draw_reduced
from bagrisk.montecarlo.streams import Streams
from bagrisk.montecarlo.trial import DRAWS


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

    def test_residuals(self, coefficients: Array) -> Array:
        """The squared length of a column is its risk."""
        if self.test_design.ndim == 1:
            return self.test_design[:, None] * coefficients - self.test_truth
        return self.test_design @ coefficients - self.test_truth

    def train_residuals(self, coefficients: Array) -> Array:
        """(y − Xβ̂)/√n: the squared length of a column is its training error."""
        return (self.responses - self.design.matrix @ coefficients) / math.sqrt(self.design.n)


def draw_sample(
    population: Population,
    streams: Streams,
    draws: int = DRAWS,
    columns: SharedColumns | None = None,
    *,
    full_size: bool = False,
) -> Sample:
    """With so many signals and noise vectors. Unless `full_size`, X may have under d columns.

    `columns` saves work where several white populations are drawn, and changes no value.
    """
    if can_reduce(population, draws):
        drawn = draw_reduced(population, streams, draws)
        drawn = at_full_size(drawn, population, streams, draws) if full_size else drawn
        responses, truth = _responses(drawn.rows, drawn.signals, streams, draws)
        deviations = np.sqrt(drawn.variances)
        return Sample(Design(drawn.rows), responses, deviations, deviations[:, None] * truth, draws)

    n, d, features = population.n, population.d, population.features
    variances, _ = _classes(population, population.profile)
    counts = np.array([n]) if population.profile is None else population.profile.counts(n)
    if population.is_white:
        design = (columns or SharedColumns(population, streams)).design(d)
    else:
        rng = streams.named("rows", n, d, population.entries)
        design = Design(_draw_rows(population, variances, counts, rng))
    rows = design.matrix

    fixed = population.signal.coordinates(population.covariance, d)
    if fixed is None:
        signals = streams.named("signal", d).standard_normal((d, draws)) / math.sqrt(d)
    else:
        signals = fixed[:, None]
    responses, truth = _responses(rows, signals, streams, draws)

    test_variances, test_shares = _classes(population, population.test_profile)
    if features is None:
        deviations = np.sqrt(test_shares @ test_variances)
        return Sample(design, responses, deviations, deviations[:, None] * truth, draws)

    # Every test class gets a row, and a weight that makes its share exact.
    test_counts = np.maximum(np.rint(test_shares * features.test_n), test_shares > 0).astype(int)
    rng = streams.named("test rows", d, population.entries)
    test_rows = _draw_rows(population, test_variances, test_counts, rng)
    roots = np.sqrt(test_shares.repeat(test_counts) / test_counts.repeat(test_counts))[:, None]
    transform = FeatureMap(features, n, d, streams)
    design = Design(transform(rows, variances, counts, "training"))
    test_design = roots * transform(test_rows, test_variances, test_counts, "test")
    return Sample(design, responses, test_design, roots * (test_rows @ truth), draws, roots[:, 0])


def _responses(rows: Array, signals: Array, streams: Streams, draws: int) -> tuple[Array, Array]:
    """Y, and the true coefficients of each of its columns."""
    noise = streams.named("noise", len(rows)).standard_normal((len(rows), draws))
    return np.hstack([rows @ signals, noise]), np.hstack([signals, np.zeros((len(signals), draws))])


def eigenvectors_of(population: Population) -> Array | None:
    """U, if the features are drawn in its basis and so are really (the rows) · Uᵀ."""
    return None if population.features else population.covariance.eigenvectors(population.d)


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

"""Column subsampling on a covariance that is not diagonal, as a mean over masks.

A mask is the random set of columns that one member takes. The eigenvalues of Σ do not settle the
limit, and there is no closed form. So the terms of `pairs.py` are averaged over masks, from a
fixed seed. One eigendecomposition of each mask's covariance serves every κ, and so a whole curve.
Masks are added until the errors are small.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from bagrisk.core.arrays import Array, Indices
from bagrisk.limits.fixed_point import FixedPoint, solve_fixed_point
from bagrisk.limits.limit import Limit, without_sources
from bagrisk.limits.linear_model import LinearScenario
from bagrisk.limits.pairs import PairTerms, ensemble_limit, row_terms
from bagrisk.limits.spectrum import Spectrum
from bagrisk.populations.covariances import Autoregressive, Covariance
from bagrisk.populations.signals import RANDOM_SIGNAL, Signal

USUAL_ACCURACY = {"risk": 0.003}
LEAST_MASKS, MOST_MASKS, MOST_BYTES = 16, 4096, 1e9
FIRST_COLUMNS = 12_800  # over all the first masks: a larger matrix averages itself
# With a random signal the limit for `ar1` does not depend on d, once d is well beyond its range.
AR1_COLUMNS, MOST_AR1_COLUMNS = 400, 1200


def limit_over_masks(scenario: LinearScenario, accuracy: Mapping[str, float]) -> Limit:
    """Return the limit for column subsampling, as a mean over random sets of columns (masks).

    Each metric comes with its standard error. `accuracy` maps metrics to the largest error wanted,
    as a share of the value; the risk has 0.003 by default. Masks are added until the errors are
    that small, or a cap on their number is reached.
    """
    masks = _masks_of(scenario)
    count = masks.first_count
    while True:
        limit = _limit(scenario, masks, count)
        excess = max(
            limit.errors.get(name, 0.0) / share / (limit.metrics.get(name) or 1.0)
            for name, share in (USUAL_ACCURACY | dict(accuracy)).items()
        )
        if not excess > 1 or count >= masks.most_count:
            return limit
        count = min(count * 2 ** math.ceil(2 * math.log2(excess)), masks.most_count)


def rank_over_masks(scenario: LinearScenario) -> float:
    """Return the mean rank of Σ on a member's random set of columns, divided by n."""
    masks = _masks_of(scenario)
    return _pooled_spectrum(scenario, masks, masks.first_count).rank


def bytes_for_masks(scenario: LinearScenario) -> float:
    """Return about how many bytes it takes to compute a limit by averaging over random masks.

    The count is sixteen d × d matrices, such as Σ, plus three matrices of a mask's size for each
    of the `LEAST_MASKS` masks that are always drawn.
    """
    d, size = _columns(scenario)
    return 8.0 * (16 * d**2 + 3 * LEAST_MASKS * size**2)


def _limit(scenario: LinearScenario, masks: "_Masks", count: int) -> Limit:
    law = scenario.ensemble.sampling.law()
    point = solve_fixed_point(_pooled_spectrum(scenario, masks, count), law, scenario.learner.ridge)
    rows = row_terms(law, point)
    # From unit signals and means over the d columns, to r and to sums over n.
    share = scenario.population.gamma * scenario.ensemble.column_share / masks.share
    units = np.array([scenario.population.r**2, scenario.population.r**2, share, share, share])
    same = units * masks.same_terms(count, point)
    has_pairs = scenario.ensemble.bags > 1
    different = units * masks.different_terms(count, point.effective_ridge) if has_pairs else same
    means = np.array([same.mean(axis=0), different.mean(axis=0)])

    def limit_at(terms: Array) -> Limit:
        alone, together = (PairTerms(*row) for row in terms.tolist())
        limit = ensemble_limit(scenario, rows, alone, together)
        return limit if has_pairs else without_sources(limit)

    # The delta method: how far each mask moves the metrics, when it shifts the means a little.
    limit, step = limit_at(means), 1e-4
    moved = [
        limit_at(means + step * (np.array(own) - means)).metrics
        for own in zip(same, different, strict=True)
    ]
    errors = dict.fromkeys(limit.metrics, 0.0)
    for name, value in limit.metrics.items():
        if math.isfinite(value):
            shifts = [(metrics.get(name, value) - value) / step for metrics in moved]
            errors[name] = float(np.std(shifts, ddof=1)) / math.sqrt(count)
    return replace(limit, errors=errors)


def _pooled_spectrum(scenario: LinearScenario, masks: "_Masks", count: int) -> Spectrum:
    """Return the eigenvalues of Σ restricted to each of the first `count` masks, all in one list.

    The list stands for the spectrum of one member's columns. So its eigenvalues are weighted
    equally, such that a member has αγn columns in all.
    """
    values = np.concatenate([mask.eigenvalues for mask in masks.first(count)])
    columns = scenario.population.gamma * scenario.ensemble.column_share
    weights = np.full(len(values), columns / (masks.size * count))
    return Spectrum(values, weights, np.zeros(len(values)))


def _masks_of(scenario: LinearScenario) -> "_Masks":
    population = scenario.population
    return _cached_masks(population.covariance, population.signal, *_columns(scenario))


def _columns(scenario: LinearScenario) -> tuple[int, int]:
    """Return the dimension d at which sets of columns are drawn, and the size of each set."""
    population = scenario.population
    covariance, d = population.covariance, population.d
    if isinstance(covariance, Autoregressive) and population.signal == RANDOM_SIGNAL:
        reach = math.ceil(0.4 / (1 - abs(covariance.correlation)) - 1e-9)
        d = min(max(AR1_COLUMNS, 100 * reach), MOST_AR1_COLUMNS)
    return d, max(1, round(scenario.ensemble.column_share * d))


@dataclass(frozen=True, eq=False)
class _Mask:
    """One random set of columns, with the eigendecomposition of the covariance Σ on them.

    Attributes
    ----------
    columns : the indices of the columns, which the matrix S selects.
    eigenvalues, vectors : e > 0 and V, for which SᵀΣS = V diag(e) Vᵀ.
    cross_moments : (VᵀSᵀΣβ)², the squared covariance of xᵀβ with x along each eigenvector.
    """

    columns: Indices
    eigenvalues: Array
    vectors: Array
    cross_moments: Array


class _Masks:
    """A sequence of random sets (masks) of `size` of the d columns, drawn as they are needed.

    Its methods give each mask's contribution to the bias and the variance, for a β of length 1.
    """

    def __init__(self, covariance: Covariance, signal: Signal, d: int, size: int) -> None:
        self.d, self.size, self.share = d, size, size / d
        values, basis = covariance.eigenvalues(d), covariance.eigenvectors(d)
        basis = np.eye(d) if basis is None else basis
        self.matrix = (basis * values) @ basis.T
        coordinates = signal.coordinates(covariance, d)
        # The columns of C, for CCᵀ = E[ββᵀ].
        self.signals = (
            np.eye(d) / math.sqrt(d) if coordinates is None else basis @ coordinates[:, None]
        )
        self.covariances = self.matrix @ self.signals  # ΣC
        self.rounding = d * np.finfo(float).eps * values.max()
        self.first_count = max(LEAST_MASKS, min(FIRST_COLUMNS // d, 128))
        self.most_count = max(self.first_count, min(MOST_MASKS, int(MOST_BYTES / 16 / size**2)))
        self._rng, self._masks = np.random.default_rng(0), list[_Mask]()
        self._last: tuple[int, float, Array] | None = None

    def first(self, count: int) -> list[_Mask]:
        while len(self._masks) < count:
            columns = np.sort(self._rng.permutation(self.d)[: self.size])
            values, vectors = np.linalg.eigh(self.matrix[np.ix_(columns, columns)])
            values, vectors = values[values > self.rounding], vectors[:, values > self.rounding]
            cross_moments = ((vectors.T @ self.covariances[columns]) ** 2).sum(axis=1)
            self._masks.append(_Mask(columns, values, vectors, cross_moments))
        return self._masks[:count]

    def same_terms(self, count: int, point: FixedPoint) -> Array:
        """Return the bias and variance terms of a lone member on each of the first `count` masks.

        The result has a row for each mask, and a column for each field of `PairTerms`. Its traces
        are divided by d, and not by n. `point` gives the shrinkage of each mask's eigenvalues.
        """
        masks, power = self.first(count), float(np.vdot(self.signals, self.covariances))
        ends = np.cumsum([len(mask.eigenvalues) for mask in masks])[:-1]
        rows = []
        for mask, kept, lost in zip(
            masks, np.split(point.kept, ends), np.split(point.lost, ends), strict=True
        ):
            e, explained = mask.eigenvalues, mask.cross_moments / mask.eigenvalues
            unseen = power - explained.sum()  # what even a perfect fit on these columns misses
            terms = PairTerms(
                squared_bias=float(
                    (unseen if unseen > 1e-10 * power else 0.0) + explained @ lost**2
                ),
                signal_norm2=float(explained @ (kept**2 / e)),
                df2=float(kept @ kept) / self.d,
                noise_norm2=float(kept @ (kept / e)) / self.d,
                df_gap=float(kept @ lost) / self.d,
            )
            rows.append(list(vars(terms).values()))
        return np.array(rows)

    def different_terms(self, count: int, kappa: float) -> Array:
        """Return estimates of the bias and variance terms of two members with different masks.

        There is a row for each of `count` masks, and a column for each field of `PairTerms`, at
        the effective penalty `kappa`. The mean of the rows is the estimate, and their scatter
        gives its standard error.

        Each term is a symmetric form in two resolvents. Among K masks, one mask's value with all
        the others is (K · its value with the mean resolvent − its value with itself)/(K − 1). Each
        mask stands on both sides of the form, so its deviation counts twice.
        """
        if self._last is None or self._last[:2] != (count, kappa):
            with_mean, with_itself = self._forms(self.first(count), kappa)
            with_others = (count * with_mean - with_itself) / (count - 1)
            self._last = count, kappa, 2 * with_others - with_others.mean(axis=0)
        return self._last[2]

    def _forms(self, masks: list[_Mask], kappa: float) -> tuple[Array, Array]:
        """Return each mask's bias and variance terms, paired with the mean fit and with itself.

        A mask's fit is given by its resolvent, (Σ + `kappa`)⁻¹ on its own columns, and the mean fit
        by the mean of those. Each result has a row for each mask, with the fields of `PairTerms`.
        """
        mean, resolvents = np.zeros(self.d**2), []
        for mask in masks:
            root = mask.vectors / np.sqrt(mask.eigenvalues + kappa)
            places = (mask.columns[:, None] * self.d + mask.columns).ravel()
            resolvents.append((places, (root @ root.T).ravel()))
            mean[places] += resolvents[-1][1] / len(masks)
        fitted = mean.reshape(self.d, self.d) @ self.matrix  # ḠΣ
        estimate = fitted @ self.signals
        error = self.matrix @ (self.signals - estimate)  # Σ(I − ḠΣ)C
        spread = self.matrix @ fitted / self.d
        # Each term is a constant plus the inner product of G with one of these.
        partners = [
            -error @ self.covariances.T,
            estimate @ self.covariances.T,
            spread,
            fitted / self.d,
        ]
        stacked = np.column_stack(
            [partner.ravel() for partner in (*partners, self.matrix / self.d - spread)]
        )
        with_mean = np.array([values @ stacked.take(places, 0) for places, values in resolvents])
        with_mean[:, 0] += np.vdot(self.signals, error)

        kept = np.concatenate([mask.eigenvalues / (mask.eigenvalues + kappa) for mask in masks])
        point = FixedPoint(kappa, kept[:0], kept[:0], kept, 1 - kept)
        return with_mean, self.same_terms(len(masks), point)


_cached_masks = lru_cache(maxsize=2)(_Masks)

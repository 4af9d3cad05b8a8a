"""A draw of the linear model on few columns, whose cost does not depend on d.

Gaussian rows with equal variances look the same after any rotation of their columns, and a ridge
fit rotates with them. So X matters only through Xβ and XXᵀ. Turn the k signals into the first k
columns. If more than n others are left, replace them by an n × n triangle with the same Gram
matrix in law (Bartlett's factor). The fit is still a real one, and every metric keeps its law.
Each block of equal eigenvalues is reduced on its own.
"""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial, reduce

import numpy as np
from numpy.random import Generator

from bagrisk.core.arrays import Array
from bagrisk.core.streams import Streams
from bagrisk.linalg.cholesky import add_to_diagonal
from bagrisk.populations.covariances import Blocks
from bagrisk.populations.linear_law import LinearLaw
from bagrisk.populations.sample import DrawRequest
from bagrisk.populations.signals import SparseSignal


@dataclass(frozen=True, eq=False)
class ReducedDraw:
    """A draw of the linear model on fewer than d columns, as a cheap stand-in for a full draw.

    The metrics of a ridge fit to it have the same distribution as on all d columns.

    Attributes
    ----------
    rows : the reduced X.
    signals : the true coefficients, with a column for each signal.
    variances : the variance of each reduced column, which is the diagonal of Σ.
    gram : a function that forms XXᵀ, more quickly than a product would.
    """

    rows: Array
    signals: Array
    variances: Array
    gram: Callable[[], Array]


def can_reduce(model: LinearLaw, request: DrawRequest) -> bool:
    """Return whether X can be drawn on fewer than d columns, with no change to a metric's law.

    That needs Gaussian rows, a block of more than n + `request.draws` equal eigenvalues, and a
    learner that does not need the real columns. A sparse signal and a shift are tied to the
    columns, and so are never reduced.
    """
    if model.is_shifted:
        return False
    if request.real_columns or not (model.law.has_coefficients and model.law.has_normal_rows):
        return False
    if isinstance(model.signal, SparseSignal) or not isinstance(model.covariance, Blocks):
        return False
    return max(_sizes(model)) > model.n + request.draws


def reduced_columns(model: LinearLaw, draws: int) -> int:
    """Return how many columns X has when it is drawn in its cheap, reduced form.

    That form keeps at most n + `draws` columns of each block of equal eigenvalues, where `draws`
    is the number of signals. A ridge fit's metrics have the same distribution as on all d columns.
    """
    return sum(min(size, model.n + draws) for size in _sizes(model))


def draw_reduced(model: LinearLaw, streams: Streams, draws: int) -> ReducedDraw:
    """Draw a narrow stand-in for the linear model's X, with `draws` signals to go with it.

    At most n + `draws` columns are kept of each block of equal eigenvalues of Σ. A ridge fit's
    metrics have the same distribution on the stand-in as on all d columns.
    """
    assert isinstance(model.covariance, Blocks)
    n, d, parts, grams = model.n, model.d, [], list[Callable[[], Array]]()
    fixed = _fixed_signal(model)
    for block, size in enumerate(_sizes(model)):
        rng = streams.named("reduced", n, d, block)
        if size <= n + draws:
            rows = rng.standard_normal((n, size))
            random = rng.standard_normal((size, draws)) / math.sqrt(d)
            parts.append((rows, random if fixed is None else fixed[block][:, None]))
            grams.append(partial(np.matmul, rows, rows.T))
            continue
        signals = np.zeros((draws + n, draws if fixed is None else 1))
        # Random signals too matter only through their Gram matrix. They are drawn even where they
        # are not used, so that every signal has the same X.
        triangle = _with_diagonal(np.tril(rng.standard_normal((draws, draws))), size, rng)
        if fixed is None:
            signals[:draws] = triangle.T / math.sqrt(d)
        else:
            signals[0] = np.linalg.norm(fixed[block])
        normals = _normal_parts(streams, n, draws)(block)
        rows = normals.rows.copy()
        diagonal = _with_diagonal(rows[:, draws:], size - draws, rng).diagonal().copy()
        parts.append((rows, signals))
        grams.append(partial(normals.gram_with, diagonal))
    variances = np.repeat(model.covariance.values, [len(signals) for _, signals in parts])
    rows = parts[0][0] if len(parts) == 1 else np.hstack([rows for rows, _ in parts])
    if (variances != 1).any():
        rows *= np.sqrt(variances)
    gram = partial(_weighted_sum, model.covariance.values, grams)
    return ReducedDraw(rows, np.vstack([signals for _, signals in parts]), variances, gram)


def _weighted_sum(weights: tuple[float, ...], terms: list[Callable[[], Array]]) -> Array:
    """Return the sum of the new matrices that the functions `terms` give, each times its weight."""
    matrices = [term() for term in terms]
    for weight, matrix in zip(weights, matrices, strict=True):
        matrix *= weight
    return reduce(operator.iadd, matrices)


def with_every_signal(draw: ReducedDraw, model: LinearLaw) -> ReducedDraw:
    """Return `draw` with its random signals replaced by one signal along each of its columns.

    `draw` is a narrow stand-in for the model's X, on fewer than d columns. A quadratic metric's
    mean over the new signals is its exact expectation over β ~ N(0, I/d). One more column, of
    zeros, stands for the directions that were not drawn, which are in no training row.
    """
    d, count = model.d, len(draw.variances) + 1
    unseen = max(model.covariance.eigenvalues(d).sum() - draw.variances.sum(), 0.0)
    rows = np.column_stack([draw.rows, np.zeros(model.n)])
    signals = math.sqrt(count / d) * np.eye(count)
    return ReducedDraw(rows, signals, np.append(draw.variances, unseen), draw.gram)


def _sizes(model: LinearLaw) -> tuple[int, ...]:
    assert isinstance(model.covariance, Blocks)
    return model.covariance.sizes(model.d)


@lru_cache(maxsize=4)
def _fixed_signal(model: LinearLaw) -> list[Array] | None:
    """Return the signal's coordinates in each block of eigenvalues, or None if it is random."""
    coordinates = model.signal.coordinates(model.covariance, model.d)
    return None if coordinates is None else np.split(coordinates, np.cumsum(_sizes(model))[:-1])


class _NormalPart:
    """The normal numbers from which a cheap stand-in for one block of X's columns is made.

    `block` numbers a block of equal eigenvalues. The numbers do not depend on d, so a sweep over γ
    shares them, and their Gram matrix.

    Attributes
    ----------
    rows : shape (n, draws + n). One column for each of the `draws` signals comes first. Then comes
        a lower triangle with 0 on its diagonal, which becomes Bartlett's factor of the other
        columns' Gram matrix.
    """

    def __init__(self, streams: Streams, n: int, draws: int, block: int) -> None:
        self.rows = np.zeros((n, draws + n))
        is_drawn = np.tri(n, draws + n, draws - 1, dtype=bool)
        rng = streams.named("triangle", n, block)
        self.rows[is_drawn] = rng.standard_normal(n * (2 * draws + n - 1) // 2)

    def gram_with(self, diagonal: Array) -> Array:
        """Return the Gram matrix that `rows` would have with this `diagonal` in their triangle."""
        cross = self.rows[:, -len(diagonal) :] * diagonal
        gram = np.add(cross, cross.T, order="C")
        gram += self._gram
        return add_to_diagonal(gram, diagonal**2)

    @cached_property
    def _gram(self) -> Array:
        return self.rows @ self.rows.T


@lru_cache(maxsize=1)
def _normal_parts(streams: Streams, n: int, draws: int) -> Callable[[int], _NormalPart]:
    """Return a function from a block's number to its normal numbers, kept for one replicate."""
    return cache(partial(_NormalPart, streams, n, draws))


def _with_diagonal(triangle: Array, columns: int, rng: Generator) -> Array:
    """Fill the diagonal of a normal lower `triangle` in place, to make it a Bartlett factor.

    The result has the same Gram matrix, in law, as `columns` standard normal columns. Diagonal
    entry i, counted from 0, is the root of a chi-squared with `columns` − i degrees of freedom.
    """
    places = np.arange(len(triangle))
    triangle[places, places] = np.sqrt(rng.chisquare(columns - places))
    return triangle

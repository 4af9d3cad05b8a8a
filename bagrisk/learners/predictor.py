"""A fitted member."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.core.fields import Summable
from bagrisk.ensembles.bag import Bag


@dataclass(frozen=True, eq=False)
class LeftOut(Summable):
    """Each row's `residuals` (n, k) when it is left out; and the mean `slack` 1 − h of the rows.

    A path has a slack for each of its fits.
    """

    residuals: Array
    slack: Array | float


class Predictor(ABC):
    """A member that has been fitted to k responses at once.

    As a classifier it says 1 where its prediction is above its `thresholds`, of shape (k,).
    `left_out` is 0, unless its learner has found that in passing.
    """

    thresholds: Array | float
    left_out: LeftOut | float = 0.0

    @abstractmethod
    def predict(self, rows: Array) -> Array:
        """The predictions, of shape (m, k), for rows of shape (m, d)."""

    def support(self, fits: int = 1) -> Array:
        """Return the share of each of its fits' coefficients that are not 0, if it has any."""
        return np.full(fits, math.nan)

    def on_all_columns(self, bag: Bag, d: int) -> "Predictor":
        """The same member, fitted on the bag's own columns, as one that takes all d."""
        return Function(lambda rows: self.predict(bag.own_columns(rows)), self.thresholds)


@dataclass(frozen=True, eq=False)
class Function(Predictor):
    """A member that is known only by its predictions."""

    function: Callable[[Array], Array]
    thresholds: Array | float = 0.0

    def predict(self, rows: Array) -> Array:
        return self.function(rows)


@dataclass(frozen=True, eq=False)
class Linear(Predictor, Summable):
    """x ↦ xᵀ`slopes` + `intercepts`, of shapes (d, k) and (k,). Such members can be averaged."""

    slopes: Array
    intercepts: Array | float = 0.0
    thresholds: Array | float = 0.0
    left_out: LeftOut | float = 0.0

    def predict(self, rows: Array) -> Array:
        return rows @ self.slopes + self.intercepts

    def support(self, fits: int = 1) -> Array:
        return (self.slopes.reshape(-1, fits) != 0).mean(axis=0)

    def on_all_columns(self, bag: Bag, d: int) -> Predictor:
        return Linear(bag.expanded(self.slopes, d), self.intercepts, self.thresholds)


def side_by_side(fits: Sequence[Predictor]) -> Predictor:
    """One member, from its fits to one response each."""
    linear = [fit for fit in fits if isinstance(fit, Linear)]
    thresholds = np.hstack([fit.thresholds for fit in fits])
    if len(linear) < len(fits):
        return Function(lambda rows: np.hstack([fit.predict(rows) for fit in fits]), thresholds)
    slopes = np.hstack([fit.slopes for fit in linear])
    return Linear(slopes, np.hstack([fit.intercepts for fit in linear]), thresholds)

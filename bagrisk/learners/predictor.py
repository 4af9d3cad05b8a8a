"""The classes of fitted members: `Linear` has coefficients, and `Function` only predicts."""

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
    """The leave-one-out results of a member, or their mean over an ensemble.

    Attributes
    ----------
    residuals : each row's residual when that row is left out, of shape (n, k) for k responses.
    slack : the mean of 1 − leverage over the rows. A path of penalties has one for each fit.
    ordinary : the ordinary residuals, found without subtracting the fit from y, so that they keep
        their digits where the fit all but interpolates. A path has NaN at its other penalties.
    """

    residuals: Array
    slack: Array | float
    ordinary: Array


class Predictor(ABC):
    """A member that has been fitted to k responses at once.

    Attributes
    ----------
    thresholds : of shape (k,). As a classifier, the member gives the label 1 where its prediction
        is above the threshold.
    left_out : the leave-one-out results if the learner found them while fitting, and otherwise 0.
    """

    thresholds: Array | float
    left_out: LeftOut | float = 0.0

    @abstractmethod
    def predict(self, rows: Array) -> Array:
        """Return the predictions of the k responses, of shape (rows, k), for rows of d columns."""

    def support(self, fits: int = 1) -> Array:
        """Return the share of the member's coefficients that are not 0, at each penalty.

        `fits` is the number of penalties: 1, or more on a path. A member without coefficients gives
        NaN.
        """
        return np.full(fits, math.nan)

    def on_all_columns(self, bag: Bag, d: int) -> "Predictor":
        """Return this member, fitted on the bag's own columns, as a predictor on all d columns."""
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
    """A linear member, which predicts xᵀ`slopes` + `intercepts` for a row x.

    For k responses, `slopes` has the shape (d, k) and `intercepts` the shape (k,). Linear members
    can be added and scaled, and so averaged.
    """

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
    """Join a member's separate fits, one to each response, into one predictor of them all."""
    linear = [fit for fit in fits if isinstance(fit, Linear)]
    thresholds = np.hstack([fit.thresholds for fit in fits])
    if len(linear) < len(fits):
        return Function(lambda rows: np.hstack([fit.predict(rows) for fit in fits]), thresholds)
    slopes = np.hstack([fit.slopes for fit in linear])
    return Linear(slopes, np.hstack([fit.intercepts for fit in linear]), thresholds)

"""Measuring a path, which is one trial fitted at several values of a penalty.

With L penalties, the fits lie side by side, in L columns for each response. A quadratic metric
treats them as one fit to L times as many responses, and so measures them all in one pass.
"""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.montecarlo.measurement import Measurement
from bagrisk.populations.responses import Responses
from bagrisk.populations.sample import NewRows, Sample


def all_at_once(path: Measurement) -> Measurement:
    """Return a `Measurement` that computes a metric at several values of a penalty in one pass.

    `path` holds an ensemble's fits at all those values. In the result, each metric that is
    quadratic in the fit, such as the risk, is an array with an entry for each value.
    """
    sample, fits = path.sample, path.scenario.learner.fits
    k = sample.responses.shape[1]

    def repeated(columns: Array) -> Array:
        return np.broadcast_to(columns, (len(columns), k)).repeat(fits, axis=1)

    def draw_test() -> NewRows:
        return replace(sample.test, targets=repeated(sample.test.targets))

    moments = sample.moments and replace(sample.moments, truth=repeated(sample.moments.truth))
    wide = Sample(sample.design, repeated(sample.responses), draw_test, moments)
    return replace(path, sample=wide, responses=_RepeatedResponses(k, each=path.responses))


def one_of(path: Measurement, place: int) -> Measurement:
    """Return the measurement at one value of a penalty, from a measurement `path` at several.

    `place` is the index of that value. Metrics that are not quadratic in the fit must be measured
    this way, a penalty at a time.
    """
    own = slice(place, None, path.scenario.learner.fits)

    def columns(side: Any) -> Any:
        arrays = {name: part for name, part in vars(side).items() if isinstance(part, np.ndarray)}
        return replace(side, **{name: array[..., own] for name, array in arrays.items()})

    left = columns(path.sides[0])
    right = left if path.sides[1] is path.sides[0] else columns(path.sides[1])
    return replace(path, sides=(left, right))


@dataclass(frozen=True)
class _RepeatedResponses(Responses):
    """The rule for averaging squared errors over responses y, for fits at several penalties.

    Errors have one column for each response and penalty, and every mean is an array with a value
    for each penalty. `each` is the rule for a single penalty, and `draws` the number of responses.
    """

    each: Responses = field(kw_only=True)

    def mean_square(self, left: Array, right: Array) -> Any:
        return _weights(self.each, self.draws)[0] @ self._products(left, right)

    def bias_and_variance(self, left: Array, right: Array, fit: Array) -> Any:
        return _weights(self.each, self.draws)[1:] @ self._products(left, right)

    def _products(self, left: Array, right: Array) -> Array:
        return np.einsum("ij,ij->j", left, right).reshape(self.draws, -1)


@lru_cache(maxsize=64)
def _weights(responses: Responses, columns: int) -> Array:
    """Return the weights that combine the squared errors of fits to several responses into metrics.

    A replicate fits `columns` response vectors, which `responses` describes. The result has the
    shape (3, columns). Its rows give the mean squared error, the bias and the variance.
    """
    units = np.eye(columns)[:, None]
    parts = [(responses.mean_square(u, u), *responses.bias_and_variance(u, u, u)) for u in units]
    return np.array(parts).T

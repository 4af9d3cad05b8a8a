"""A user's own member: a function, or a linear scikit-learn estimator."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.random import Generator

from bagrisk.model.arrays import Array
from bagrisk.model.members import Member
from bagrisk.model.objective import Objective
from bagrisk.model.user_parts import checked_array

if TYPE_CHECKING:
    from bagrisk.user_code import UserCode


@dataclass(frozen=True)
class UserMember(Objective):
    """`function(X, y, weights)` gives d coefficients. It may also take `ridge` and `rng`.

    An estimator is cloned, and fitted to the rows of positive weight. An empty bag gives 0.
    """

    code: "UserCode"

    def __post_init__(self) -> None:
        if isinstance(self.code.thing, type):
            raise self.code.error("a member is a function or an estimator, and this is a class")

    @property
    def has_intercept(self) -> bool:
        return hasattr(self.code.thing, "fit")

    def solve(
        self,
        features: Array,
        responses: Array,
        members: Iterable[Member],
        ridge: float,
        rng: Generator,
    ) -> Iterator[Array]:
        fit_one = self._fit_estimator if self.has_intercept else self._call_function
        for member in members:
            x, ys, weights = member.view(features, responses)
            d, taken = features.shape[1], x.shape[1]
            if not (weights.any() and taken):
                yield np.zeros((d + self.has_intercept, ys.shape[1]))
                continue
            # A member that draws at random makes the same draw for every response.
            seed = int(rng.integers(2**31))
            fits = np.column_stack([fit_one(x, y, weights, ridge, seed) for y in ys.T])
            yield np.vstack([member.expanded(fits[:taken], d), fits[taken:]])

    def _call_function(self, x: Array, y: Array, weights: Array, ridge: float, seed: int) -> Array:
        offered = {"ridge": ridge, "rng": np.random.default_rng(seed)}
        taken = {name: value for name, value in offered.items() if name in self.code.parameters}
        # It gets copies, which it may overwrite.
        result = self.code.call(self.code.thing, x.copy(), y.copy(), weights.copy(), **taken)
        return checked_array(self.code, result, x.shape[1:], f"d = {x.shape[1]} coefficients")

    def _fit_estimator(self, x: Array, y: Array, weights: Array, ridge: float, seed: int) -> Array:
        from sklearn.base import clone
        from sklearn.utils.validation import has_fit_parameter

        estimator, rows, options = self.code.call(clone, self.code.thing), weights.nonzero()[0], {}
        unseeded = [
            k for k, v in estimator.get_params().items() if "random_state" in k and v is None
        ]
        estimator.set_params(**dict.fromkeys(unseeded, seed))
        if (weights[rows] != 1).any():
            if has_fit_parameter(estimator, "sample_weight"):
                options["sample_weight"] = weights[rows]
            elif (weights == weights.round()).all():
                rows = rows.repeat(weights[rows].astype(int))
            else:
                raise self.code.error("its fit takes no sample_weight, which this sampling needs")
        self.code.call(estimator.fit, x[rows], y[rows], **options)
        return self._coefficients(estimator, x)

    def _coefficients(self, estimator: Any, x: Array) -> Array:
        """With the intercept last. They are read from its predictions where `coef_` will not do."""

        def predict(rows: Array) -> Array:
            score = getattr(estimator, "decision_function", estimator.predict)  # a classifier's
            predictions = np.ravel(self.code.call(score, rows))
            return checked_array(
                self.code, predictions, rows.shape[:1], "a prediction for each row"
            )

        d, probes = x.shape[1], x[:8]
        intercept, *expected = predict(np.vstack([np.zeros(d), probes]))

        def explains(slopes: Array) -> bool:
            tolerance = 1e-7 * np.abs(expected).max()
            return np.allclose(probes @ slopes + intercept, expected, rtol=0, atol=tolerance)

        slopes = np.ravel(getattr(estimator, "coef_", ()))
        if len(slopes) != d or not explains(slopes):
            slopes = predict(np.eye(d)) - intercept
        if not explains(slopes):
            raise self.code.error("its predictions are not linear in x")
        return np.append(slopes, intercept)

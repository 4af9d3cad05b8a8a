"""A user's own member: a function, or a linear scikit-learn estimator."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from bagrisk.core.arrays import Array
from bagrisk.core.streams import borrowed_global_generators, seed_global_generators
from bagrisk.core.user_code import UserCode
from bagrisk.learners.learner import MemberByMember
from bagrisk.learners.predictor import Linear, Predictor

REPEATS_TO = 1e-7  # relative; threads may change a solver's last digits
_REPEATABLE: set[UserCode] = set()  # what this process has checked


@dataclass(frozen=True)
class UserLearner(MemberByMember):
    """`function(X, y, weights)` gives d coefficients. It may also take `ridge` and `rng`.

    An estimator is cloned, and fitted to the rows of positive weight.
    """

    code: UserCode
    ridge: float = 0.0

    def __post_init__(self) -> None:
        if isinstance(self.code.thing, type):
            raise self.code.error("a member is a function or an estimator, and this is a class")

    def fit_member(self, x: Array, y: Array, weights: Array, rng: Generator) -> Predictor:
        seed = int(rng.integers(2**31))  # one for all responses, so that they share any draws
        with borrowed_global_generators():
            if self.code not in _REPEATABLE:
                self._check_repeatable(x, y, weights, seed)
            fits = np.column_stack([self._fit(x, column, weights, seed) for column in y.T])
        return Linear(fits[:-1], fits[-1])

    def _fit(self, x: Array, y: Array, weights: Array, seed: int) -> Array:
        """The d coefficients, and then the intercept."""
        seed_global_generators(seed)
        if hasattr(self.code.thing, "fit"):
            from bagrisk.learners.sklearn_fit import fit_estimator  # an optional dependency

            return fit_estimator(self.code, x, y, weights, seed)
        offered = {"ridge": self.ridge, "rng": np.random.default_rng(seed)}
        taken = {name: value for name, value in offered.items() if name in self.code.parameters}
        # It gets copies, which it may overwrite.
        result = self.code.call(self.code.thing, x.copy(), y.copy(), weights.copy(), **taken)
        return np.r_[self.code.checked(result, x.shape[1:], f"d = {x.shape[1]} coefficients"), 0]

    def _check_repeatable(self, x: Array, y: Array, weights: Array, seed: int) -> None:
        """A copy must give the same fit twice, with another in between."""
        twin = replace(self, code=self.code.fresh_copy())
        first, _, again = (twin._fit(x, y[:, k], weights, seed) for k in (0, -1, 0))
        if np.abs(first - again).max() > REPEATS_TO * np.abs(first).max():
            raise self.code.error(
                "it gives another fit when it is called again on the same data, so no result "
                "would repeat; let it keep no state, and draw at random with an argument rng"
            )
        _REPEATABLE.add(self.code)

"""A user's own member: a function, or a linear scikit-learn estimator."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator

from bagrisk.core.arrays import Array
from bagrisk.ensembles.bag import Member
from bagrisk.ensembles.user_sampling import (
    borrowed_global_generators,
    checked_array,
    seed_global_generators,
)
from bagrisk.learners.learner import Objective

if TYPE_CHECKING:
    from bagrisk.core.user_code import UserCode

REPEATS_TO = 1e-7  # relative; threads may change a solver's last digits
_REPEATABLE: set["UserCode"] = set()  # what this process has checked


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
        for member in members:
            x, ys, weights = member.view(features, responses)
            d, taken = features.shape[1], x.shape[1]
            if not (weights.any() and taken):
                yield np.zeros((d + self.has_intercept, ys.shape[1]))
                continue
            # A member that draws at random makes the same draw for every response.
            seed = int(rng.integers(2**31))
            with borrowed_global_generators():
                if self.code not in _REPEATABLE:
                    self._check_repeatable(x, ys, weights, ridge, seed)
                fits = np.column_stack([self._fit(x, y, weights, ridge, seed) for y in ys.T])
            yield np.vstack([member.expanded(fits[:taken], d), fits[taken:]])

    def _fit(self, x: Array, y: Array, weights: Array, ridge: float, seed: int) -> Array:
        seed_global_generators(seed)
        if self.has_intercept:
            from bagrisk.learners.sklearn_fit import fit_estimator  # an optional dependency

            return fit_estimator(self.code, x, y, weights, seed)
        taken: dict[str, object] = {"ridge": ridge} if "ridge" in self.code.parameters else {}
        if "rng" in self.code.parameters:
            taken["rng"] = np.random.default_rng(seed)
        # It gets copies, which it may overwrite.
        result = self.code.call(self.code.thing, x.copy(), y.copy(), weights.copy(), **taken)
        return checked_array(self.code, result, x.shape[1:], f"d = {x.shape[1]} coefficients")

    def _check_repeatable(
        self, x: Array, ys: Array, weights: Array, ridge: float, seed: int
    ) -> None:
        """A copy must give the same fit twice, with another in between."""
        twin = UserMember(self.code.fresh_copy())
        first, _, again = (twin._fit(x, ys[:, k], weights, ridge, seed) for k in (0, -1, 0))
        if np.abs(first - again).max() > REPEATS_TO * np.abs(first).max():
            raise self.code.error(
                "it gives another fit when it is called again on the same data, so no result "
                "would repeat; let it keep no state, and draw at random with an argument rng"
            )
        _REPEATABLE.add(self.code)

"""A learner that runs the user's own code: a function, or a scikit-learn estimator."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from bagrisk.core.arrays import Array
from bagrisk.core.streams import borrowed_global_generators, seed_global_generators
from bagrisk.core.user_code import UserCode
from bagrisk.learners.learner import MemberByMember
from bagrisk.learners.predictor import Linear, Predictor, side_by_side
from bagrisk.learners.user_predictions import predicting_by, probing

REPEATS_TO = 1e-7  # relative; threads may change a solver's last digits
_REPEATABLE: set[str] = set()  # the identities of the code that this process has checked


@dataclass(frozen=True)
class UserLearner(MemberByMember):
    """A learner that fits each member by the user's function or scikit-learn estimator.

    A function is called as `function(X, y, weights)`, and may also take `ridge` and `rng`. It
    returns d coefficients, or a function that predicts new rows. An estimator is cloned, and fitted
    to the rows of positive weight.
    """

    code: UserCode
    ridge: float = 0.0

    def __post_init__(self) -> None:
        if isinstance(self.code.thing, type):
            raise self.code.error("a member is a function or an estimator, and this is a class")

    @property
    def may_give_log_odds(self) -> bool:
        """Whether the score of the user's member may be read as log odds.

        A function's score may. An estimator needs both `decision_function` and `predict_proba`,
        since its score is log odds only if its probabilities come from that score.
        """
        needed = ("decision_function", "predict_proba") if self.code.is_estimator else ()
        return all(hasattr(self.code.thing, method) for method in needed)

    def fit_member(self, x: Array, y: Array, weights: Array, rng: Generator) -> Predictor:
        seed = int(rng.integers(2**31))  # one for all responses, so that they share any draws
        with borrowed_global_generators():
            if self.code.identity not in _REPEATABLE:
                self._check_repeatable(x, y, weights, seed)
            return side_by_side([self._fit(x, column, weights, seed) for column in y.T])

    def _fit(self, x: Array, y: Array, weights: Array, seed: int) -> Predictor:
        """Return the member that the user's code fits to the single response `y`."""
        seed_global_generators(seed)
        code, d = self.code, x.shape[1]
        if code.is_estimator:
            from bagrisk.learners.sklearn_fit import fitted_member  # an optional extra

            return fitted_member(code, x, y, weights, seed)
        offered = {"ridge": self.ridge, "rng": np.random.default_rng(seed)}
        taken = {name: value for name, value in offered.items() if name in code.parameters}
        result = code.run(x.copy(), y.copy(), weights.copy(), **taken)  # it may overwrite them
        if callable(result):
            return predicting_by(code, result, seed)
        return Linear(
            code.checked(result, (d,), f"d = {d} coefficients, or a function")[:, None].copy()
        )

    def _check_repeatable(self, x: Array, y: Array, weights: Array, seed: int) -> None:
        """Raise an error unless a fresh copy of the user's code gives the same fit twice.

        A fit to another response is made in between, and must not change the first fit.
        """
        twin = replace(self, code=self.code.fresh_copy())
        first = twin._fit(x, y[:, 0], weights, seed)
        expected = first.predict(x)
        with probing():
            twin._fit(x, y[:, -1] if y.shape[1] > 1 else y[::-1, 0], weights, seed)
        later, again = first.predict(x), twin._fit(x, y[:, 0], weights, seed).predict(x)
        change = max(np.abs(each - expected).max() for each in (later, again))
        if change > REPEATS_TO * np.abs(expected).max():
            raise self.code.error(
                "it gives another fit when it is called again on the same data, so no result "
                "would repeat; let it keep no state, and draw at random with an argument rng"
            )
        _REPEATABLE.add(self.code.identity)

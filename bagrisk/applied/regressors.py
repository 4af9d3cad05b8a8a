"""Bagged ridge regression as scikit-learn estimators."""

import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from bagrisk.applied.candidates import Search
from bagrisk.applied.outcome import candidates_table
from bagrisk.applied.selection import Choice, choose
from bagrisk.errors import SettingError
from bagrisk.estimator.threads import one_thread
from bagrisk.model.arrays import Array

try:
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.utils import check_random_state
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError("BaggedRidge and BaggedRidgeCV need bagrisk's extra sklearn") from error

RULES: dict[str, tuple[str, Any]] = {
    "theta": ("above 0 and at most 1", lambda v: isinstance(v, Real) and 0 < float(v) <= 1),
    "ridge": ("finite and at least 0", lambda v: isinstance(v, Real) and 0 <= float(v) < math.inf),
    "bags": ("a whole number from 1", lambda v: isinstance(v, Integral) and int(v) >= 1),
    "sampling": ("a sampling's name", lambda v: isinstance(v, str)),
}


class _BaggedRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    def predict(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        return validate_data(self, X, dtype=np.float64, reset=False) @ self.coef_ + self.intercept_

    def _choose(self, X: ArrayLike, y: ArrayLike) -> Choice:
        features, response = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        response = response.astype(np.float64)
        seed = self.random_state
        if not isinstance(seed, Integral):
            seed = check_random_state(seed).randint(2**31)
        search = Search(
            None if self.theta is None else self._values("theta", float),
            None if self.ridge is None else self._values("ridge", float),
            self._values("bags", int),
            self._values("sampling", str),
            int(seed),
            bool(self.fit_intercept),
            bool(self.standardize),
        )
        with one_thread():
            choice = choose(features, response, search)
        self.coef_, self.intercept_ = choice.fit.coefficients, choice.fit.intercept
        self.loo_error_ = choice.best.loo_error
        self.loo_predictions_ = response - choice.fit.left_out_residuals
        return choice

    def _values(self, name: str, kind: type) -> list[Any]:
        given = getattr(self, name)
        values, (rule, holds) = np.ravel(np.array(given, dtype=object)), RULES[name]
        if len(values) == 0 or not all(map(holds, values)):
            raise SettingError(name, f"{given!r} is not allowed; it must be {rule}")
        return [kind(value) for value in values]


class BaggedRidge(_BaggedRegressor):
    """The mean of `bags` fits, each minimising (1/n) Σ w_i (y_i − x_iᵀb)² + `ridge` ‖b‖².

    Each bag holds a share `theta` of the rows, drawn by `sampling`. At `ridge=0` a member is the
    least-squares fit of least norm. scikit-learn's `alpha` is n times `ridge`.

    Fitting sets `coef_`, `intercept_`, and the exact leave-one-out `loo_error_` and
    `loo_predictions_`. A whole-number `random_state` draws the bags that `bagrisk fit --seed` does.
    """

    def __init__(
        self,
        *,
        theta: float = 1 - 1 / math.e,
        ridge: float = 0.0,
        bags: int = 50,
        sampling: str = "subsample",
        fit_intercept: bool = True,
        standardize: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.theta, self.ridge, self.bags, self.sampling = theta, ridge, bags, sampling
        self.fit_intercept, self.standardize = fit_intercept, standardize
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        for name in RULES:
            if not np.isscalar(getattr(self, name)):
                raise SettingError(name, "give one value; BaggedRidgeCV chooses among several")
        self._choose(X, y)
        return self


class BaggedRidgeCV(_BaggedRegressor):
    """`BaggedRidge` at the candidate of least leave-one-out error, as `bagrisk fit` chooses it.

    `theta`, `ridge`, `bags` and `sampling` each take a value or a list. With neither of the first
    two, it tries a grid of θ without a penalty, and plain ridge on a grid scaled to the data.

    Fitting also sets `theta_`, `ridge_`, `bags_`, `sampling_`, and the table `candidates_`.
    `loo_error_` is then the least of several, and so too low as an estimate for new rows.
    """

    def __init__(
        self,
        *,
        theta: float | Sequence[float] | None = None,
        ridge: float | Sequence[float] | None = None,
        bags: int | Sequence[int] = 50,
        sampling: str | Sequence[str] = "subsample",
        fit_intercept: bool = True,
        standardize: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.theta, self.ridge, self.bags, self.sampling = theta, ridge, bags, sampling
        self.fit_intercept, self.standardize = fit_intercept, standardize
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        choice = self._choose(X, y)
        best, self.candidates_ = choice.best.candidate, candidates_table(choice)
        self.theta_, self.ridge_ = best.theta, best.ridge
        self.bags_, self.sampling_ = best.bags, best.sampling
        return self

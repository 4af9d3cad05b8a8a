"""Bagged ridge regression as scikit-learn estimators."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from bagrisk.core.arrays import Array
from bagrisk.core.errors import SettingError
from bagrisk.core.threads import one_thread
from bagrisk.fit.candidates import BOOTSTRAP_THETA, Search
from bagrisk.fit.outcome import candidates_table
from bagrisk.fit.selection import Selection, choose
from bagrisk.spec.settings import numbers_only
from bagrisk.tables.groups import Groups

try:
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.utils import check_consistent_length, check_random_state
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError("BaggedRidge and BaggedRidgeCV need bagrisk's extra sklearn") from error


def _is_allowed(name: str, value: object) -> bool:
    if name == "sampling":
        return isinstance(value, str)
    is_number = isinstance(value, Real) and not isinstance(value, bool)
    return is_number and numbers_only(name).allows(float(value))  # type: ignore[arg-type]


class _BaggedRegressor(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    def predict(self, X: ArrayLike) -> Array:
        """The predictions, of shape (rows,), for X of shape (rows, d)."""
        check_is_fitted(self)
        features = validate_data(self, X, dtype=np.float64, accept_sparse="csr", reset=False)
        return features @ self.coef_ + self.intercept_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _choose(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None) -> Selection:
        search = self._search()
        features, response = validate_data(
            self, X, y, dtype=np.float64, accept_sparse="csr", y_numeric=True, ensure_min_samples=2
        )
        features = features.toarray() if issparse(features) else features  # centring fills it in
        response, search = response.astype(np.float64), search.suited_to(*features.shape)
        with one_thread():
            found = _groups(response, groups)
            selection = choose(features, response, found, search)
        self.coef_, self.intercept_ = selection.fit.coefficients, selection.fit.intercept
        self.groups_, self.loo_error_ = found.labels, selection.best.loo_error
        self.loo_predictions_ = response - selection.fit.left_out_residuals
        return selection

    def _search(self) -> Search:
        rng = check_random_state(self.random_state)  # it also refuses a negative number
        seed = self.random_state if isinstance(self.random_state, Integral) else rng.randint(2**31)
        return Search(
            None if self.theta is None else self._values("theta", float),
            None if self.ridge is None else self._values("ridge", float),
            tuple(self._values("bags", int)),
            tuple(self._values("sampling", str)),
            int(seed),
            self._switch("fit_intercept"),
            None if self.standardize is None else self._switch("standardize"),
            tuple(self._values("column_share", float)),
        )

    def _values(self, name: str, kind: type) -> list[Any]:
        given = getattr(self, name)
        values = np.ravel(np.array(given, dtype=object))
        if len(values) == 0 or not all(_is_allowed(name, value) for value in values):
            rule = "a sampling's name" if name == "sampling" else numbers_only(name).allowed()
            raise SettingError(name, f"{given!r} is not allowed; it must be {rule}")
        return [kind(value) for value in values]

    def _switch(self, name: str) -> bool:
        given = getattr(self, name)
        if not isinstance(given, bool | np.bool):
            raise SettingError(name, f"{given!r} is not allowed; it must be True or False")
        return bool(given)


def _groups(response: Array, given: ArrayLike | None) -> Groups:
    if given is None:
        return Groups.singles(len(response))
    check_consistent_length(response, given)
    return Groups.of(np.ravel(given), "the groups given").checked("give more of them")


class BaggedRidge(_BaggedRegressor):
    """The mean of several fits, each minimising (1/n) Σ w_i (y_i − x_iᵀb)² + `ridge` ‖b‖².

    Parameters
    ----------
    theta : the share of the rows, or of their groups, in each bag.
    ridge : each member's penalty; scikit-learn's `alpha` is n times this. At 0 a member is the
        least-squares fit of least norm.
    bags : the number of members.
    sampling : how a bag is drawn, by one of the names that a spec takes.
    column_share : the share of the columns that each member takes, at random.
    fit_intercept : whether each member has an unpenalised intercept.
    standardize : whether the columns are scaled to variance 1. `coef_` stays in X's units.
    random_state : a whole number draws the bags that `bagrisk fit --seed` does.

    Attributes
    ----------
    coef_ : array of shape (d,).
    intercept_ : float.
    groups_ : array of shape (n,), each training row's group, numbered from 0.
    loo_predictions_ : array of shape (n,), each row's prediction with its group left out.
    loo_error_ : the mean squared error of those predictions.
    """

    def __init__(
        self,
        *,
        theta: float = BOOTSTRAP_THETA,
        ridge: float = 0.0,
        bags: int = 50,
        sampling: str = "subsample",
        column_share: float = 1.0,
        fit_intercept: bool = True,
        standardize: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.theta, self.ridge, self.bags, self.sampling = theta, ridge, bags, sampling
        self.fit_intercept, self.standardize = fit_intercept, standardize
        self.column_share, self.random_state = column_share, random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Fit X of shape (n, d) to y of shape (n,).

        Rows with the same label in `groups` enter and leave a bag together. Without it, every
        row counts as independent.
        """
        for name in ("theta", "ridge", "bags", "sampling", "column_share", "standardize"):
            if not np.isscalar(getattr(self, name)):
                raise SettingError(name, "give one value; BaggedRidgeCV chooses among several")
        self._choose(X, y, groups)
        return self


class BaggedRidgeCV(_BaggedRegressor):
    """`BaggedRidge` at the candidate of least left-out error, as `bagrisk fit` chooses it.

    Parameters
    ----------
    theta, ridge : a value or a list each. With neither, it tries a grid of θ without a penalty,
        and plain ridge on a grid scaled to the data.
    bags, sampling, column_share : a value or a list each.
    standardize : True or False; by default both are tried.
    fit_intercept, random_state : as in `BaggedRidge`.

    Attributes
    ----------
    theta_, ridge_, bags_, sampling_, column_share_, standardize_ : the candidate that was chosen.
    candidates_ : a DataFrame of every candidate, with its error.
    coef_, intercept_, groups_, loo_predictions_, loo_error_ : as in `BaggedRidge`. `loo_error_` is
        the least of several, and so too low as an estimate for new rows.
    """

    def __init__(
        self,
        *,
        theta: float | Sequence[float] | None = None,
        ridge: float | Sequence[float] | None = None,
        bags: int | Sequence[int] = 50,
        sampling: str | Sequence[str] = "subsample",
        column_share: float | Sequence[float] = 1.0,
        fit_intercept: bool = True,
        standardize: bool | None = None,
        random_state: Any = 0,
    ) -> None:
        self.theta, self.ridge, self.bags, self.sampling = theta, ridge, bags, sampling
        self.fit_intercept, self.standardize = fit_intercept, standardize
        self.column_share, self.random_state = column_share, random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """Choose and fit. The arguments are those of `BaggedRidge.fit`."""
        selection = self._choose(X, y, groups)
        best, self.candidates_ = selection.best.candidate, candidates_table(selection)
        self.theta_, self.ridge_, self.bags_ = best.theta, best.ridge, best.bags
        self.sampling_, self.standardize_ = best.sampling, best.standardize
        self.column_share_ = best.column_share
        return self

"""Bagged ridge regression as scikit-learn estimators."""

from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from functools import cached_property
from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from bagrisk.core.arrays import Array
from bagrisk.core.errors import InputError, SettingError
from bagrisk.core.threads import one_thread
from bagrisk.ensembles.samplings import SAMPLINGS
from bagrisk.fit.candidates import BOOTSTRAP_THETA, Candidate, Search
from bagrisk.fit.outcome import candidates_table
from bagrisk.fit.selection import Selection, choose
from bagrisk.fit.stream import Stream
from bagrisk.spec.settings import numbers_only
from bagrisk.tables.groups import Groups

try:
    from sklearn.base import BaseEstimator, RegressorMixin
    from sklearn.utils import check_consistent_length, check_random_state
    from sklearn.utils.metaestimators import available_if
    from sklearn.utils.validation import check_is_fitted, validate_data
except ImportError as error:
    raise ImportError("BaggedRidge and BaggedRidgeCV need bagrisk's extra sklearn") from error

LARGEST_IN_STREAM = 1e140  # so that no sum of squares overflows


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

    def _checked(self, X: ArrayLike, y: ArrayLike, **checks: Any) -> tuple[Array, Array]:
        """Return X and y as dense arrays of floats, once scikit-learn has validated them.

        `checks` are further keywords for its `validate_data`.
        """
        features, response = validate_data(
            self, X, y, dtype=np.float64, accept_sparse="csr", y_numeric=True, **checks
        )
        features = features.toarray() if issparse(features) else features  # centring fills it in
        return features, response.astype(np.float64)

    def _choose(
        self, search: Search, features: Array, response: Array, groups: ArrayLike | None
    ) -> Selection:
        """Fit the best candidate of the search, and set the attributes of the fit."""
        search = search.suited_to(*features.shape)
        with one_thread():
            found = _groups(response, groups)
            selection = choose(features, response, found, search)
        self.coef_, self.intercept_ = selection.fit.coefficients, selection.fit.intercept
        self.groups_, self.loo_error_ = found.labels, selection.best.loo_error
        self.loo_predictions_ = response - selection.fit.left_out_residuals
        return selection

    def _search(self) -> Search:
        seed = self.random_state
        if not (isinstance(seed, Integral) and 0 <= int(seed) < 2**32):
            seed = check_random_state(seed).randint(2**31)  # this refuses any other whole number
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


def _only_candidate(search: Search) -> Candidate:
    """Return the one estimator of a search that has a single value for each setting."""
    (candidate,) = search.candidates(0, bool(search.standardize))
    return candidate


def _can_stream(model: "BaggedRidge") -> bool:
    """Return True if the model's sampling weights each row independently, as `partial_fit` needs.

    Otherwise raise the AttributeError that tells scikit-learn that the model lacks that method.
    """
    able = [name for name, kind in SAMPLINGS.items() if kind.has_independent_weights]
    if not (isinstance(model.sampling, str) and model.sampling in able):
        raise AttributeError(
            f"partial_fit needs a sampling that draws each row alone: {', '.join(able)}; "
            f"{model.sampling!r} must know the number of rows"
        )
    return True


class BaggedRidge(_BaggedRegressor):
    """Bagged ridge regression: the mean of several fits, each to a random bag of the rows.

    A member with the row weights w minimises (1/n) Σ w_i (y_i − x_iᵀb)² + `ridge` ‖b‖².

    Parameters
    ----------
    theta : float, default 0.632
        The share of the rows, or of their groups, in each bag.
    ridge : float, default 0
        Each member's penalty; scikit-learn's `alpha` is n times this. At 0 a member is the
        least-squares fit of least norm.
    bags : int, default 50
        The number of members.
    sampling : str, default "subsample"
        How a bag is drawn, by one of the names that a spec takes. `partial_fit` needs "bernoulli",
        "exponential" or "none".
    column_share : float, default 1
        The share of the columns that each member takes, at random.
    fit_intercept : bool, default True
        Whether each member has an unpenalised intercept.
    standardize : bool, default False
        Whether the columns are scaled to variance 1. `coef_` stays in X's units.
    random_state : int, RandomState or None, default 0
        A whole number draws the same bags as `bagrisk fit --seed`.

    Attributes
    ----------
    coef_ : array of shape (d,)
        The mean of the members' coefficients.
    intercept_ : float
        The mean of their intercepts.
    groups_ : array of shape (n,)
        Each training row's group, numbered from 0. `partial_fit` does not set it.
    loo_predictions_ : array of shape (n,)
        Each row's prediction with its group left out. `partial_fit` does not set it.
    loo_error_ : float
        The mean squared error of `loo_predictions_`.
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
        """Fit the ensemble to all the rows at once, and return the model.

        Parameters
        ----------
        X : array of shape (n, d)
        y : array of shape (n,)
        groups : array of shape (n,), optional
            Rows with the same label enter and leave a bag together. By default, every row counts
            as independent.
        """
        search = self._single_search()
        features, response = self._checked(X, y, ensure_min_samples=2)
        self._choose(search, features, response, groups)
        self._stream: Stream | None = None
        if groups is None and hasattr(self, "partial_fit"):
            with one_thread():
                self._stream = self._start(search).with_rows(features, response)
        return self

    @available_if(_can_stream)  # type: ignore[untyped-decorator]
    def partial_fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learn a further batch of rows, in memory that does not grow with their number.

        The model is then the one that `fit` gives on all the rows so far, however they were cut
        into batches. It needs the `sampling` bernoulli, exponential or none. A batch that is
        refused leaves the model as it was.

        Parameters
        ----------
        X : array of shape (rows, d).
        y : array of shape (rows,).
        """
        trial, is_first = copy(self), not hasattr(self, "_stream")  # a refusal changes only this
        features, response = trial._checked(X, y, reset=is_first)
        if max(np.abs(features).max(), np.abs(response).max()) > LARGEST_IN_STREAM:
            raise InputError(f"the batch has a number beyond {LARGEST_IN_STREAM:g}; rescale it")
        search = self._single_search()
        stream = trial._start(search) if is_first else self._continued(search)
        with one_thread():
            trial._stream = stream.with_rows(features, response)
        stale = ("coef_", "intercept_", "_solution", "groups_", "loo_error_", "loo_predictions_")
        self.__dict__ = {name: value for name, value in vars(trial).items() if name not in stale}
        return self

    def __getattr__(self, name: str) -> Any:
        """Raise the error for a missing attribute; for `partial_fit`, one that names the cause."""
        if name == "partial_fit":
            _can_stream(self)
        return super().__getattribute__(name)

    # `fit` sets these two. A stream solves for them only when they are asked for.

    @cached_property
    def coef_(self) -> Array:  # type: ignore[override]
        return self._solution[0]

    @cached_property
    def intercept_(self) -> float:  # type: ignore[override]
        return self._solution[1]

    @cached_property
    def _solution(self) -> tuple[Array, float]:
        check_is_fitted(self, "_stream")
        assert self._stream is not None
        with one_thread():
            self._stream = self._stream.settled()
            return self._stream.solve()

    def _single_search(self) -> Search:
        """Return the search whose only candidate has this model's parameters."""
        for name in ("theta", "ridge", "bags", "sampling", "column_share", "standardize"):
            if not np.isscalar(getattr(self, name)):
                raise SettingError(name, "give one value; BaggedRidgeCV chooses among several")
        return self._search()

    def _start(self, search: Search) -> Stream:
        """Return the state for `partial_fit` before any rows, with the settings in `search`."""
        candidate = _only_candidate(search)
        return Stream.start(candidate, search.seed, search.intercept, self.n_features_in_)

    def _continued(self, search: Search) -> Stream:
        """Return the state left by earlier calls of `partial_fit`, ready for another batch of rows.

        `search` holds the model's current parameters, of which only `ridge` and `standardize` may
        change between batches. Raise an error if another has changed, or if the last fit had groups
        or a sampling that cannot be continued.
        """
        if (stream := self._stream) is None:
            raise InputError(
                "partial_fit cannot continue a fit that had groups or another sampling; "
                "start from a new model"
            )
        wanted = _only_candidate(search)
        allowed = replace(stream.candidate, ridge=wanted.ridge, standardize=wanted.standardize)
        has_new_seed = isinstance(self.random_state, Integral) and search.seed != stream.seed
        if wanted != allowed or has_new_seed or search.intercept != stream.has_intercept:
            raise InputError(
                "only ridge and standardize can change during a stream; start from a new model"
            )
        return replace(stream, candidate=wanted)


class BaggedRidgeCV(_BaggedRegressor):
    """Bagged ridge regression whose settings are chosen by their leave-one-out error.

    It chooses as `bagrisk fit` does. See `BaggedRidge` for what each setting means.

    Parameters
    ----------
    theta, ridge : float or list of float, optional
        The values to try. With neither, it tries a grid of θ without a penalty, and plain ridge on
        a grid scaled to the data.
    bags : int or list of int, default 50
    sampling : str or list of str, default "subsample"
    column_share : float or list of float, default 1
    fit_intercept : bool, default True
    standardize : bool, optional
        By default both raw and standardised columns are tried.
    random_state : int, RandomState or None, default 0

    Attributes
    ----------
    theta_, ridge_, bags_, sampling_, column_share_, standardize_
        The settings that were chosen.
    candidates_ : DataFrame
        Every candidate, with its error.
    coef_, intercept_, groups_, loo_predictions_, loo_error_
        As in `BaggedRidge`. `loo_error_` is the least of several, and so too low as an estimate
        for new rows.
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
        """Choose the best candidate, fit it to all the rows, and return the model.

        Parameters
        ----------
        X : array of shape (n, d)
        y : array of shape (n,)
        groups : array of shape (n,), optional
            Rows with the same label enter a bag, and are left out, together.
        """
        selection = self._choose(self._search(), *self._checked(X, y, ensure_min_samples=2), groups)
        best, self.candidates_ = selection.best.candidate, candidates_table(selection)
        self.theta_, self.ridge_, self.bags_ = best.theta, best.ridge, best.bags
        self.sampling_, self.standardize_ = best.sampling, best.standardize
        self.column_share_ = best.column_share
        return self

"""Fitting a scikit-learn estimator to weighted rows: by `sample_weight`, or to copies of them.

Copies of one row must never stand on both sides of a split inside the estimator, which would then
validate itself on rows that it was fitted to.
"""

from inspect import signature
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone, is_classifier
from sklearn.feature_selection import RFECV
from sklearn.metrics import get_scorer
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import has_fit_parameter

from bagrisk.core.arrays import Array, Indices
from bagrisk.core.user_code import UserCode
from bagrisk.learners.sklearn_parts import (
    final_step,
    fit_keywords,
    holds_out_rows,
    is_from_sklearn,
    parts_of,
    steps_of,
)
from bagrisk.learners.user_predictions import predicting_by

WEIGHTS, GROUPS = "sample_weight", "groups"
SAME_FIT_TO = 1e-3  # of y's deviation; the order of the rows may move where a solver stops
WOULD_LEAK = "copies of a row would leak into the rows that it holds out"


def fit_weighted(
    code: UserCode, estimator: Any, x: Array, y: Array, weights: Array, seed: int
) -> None:
    """Fit the user's estimator in place, to rows whose weights are all positive.

    The weights are passed as `sample_weight`. If some step takes none, whole-number weights become
    repeated rows instead, unless the estimator holds out rows.
    """
    if (weights == 1).all():
        _fit(code, estimator, x, y)
        return
    are_whole = bool((weights == weights.round()).all())
    all_steps_take_them = all(fit_keywords(estimator, WEIGHTS))
    if are_whole and not all_steps_take_them and not any(map(holds_out_rows, parts_of(estimator))):
        _fit_to_copies(code, estimator, x, y, weights.astype(int), seed)
    elif unweighted := _model_without_weights(estimator):
        why = WOULD_LEAK if are_whole else "this sampling's weights are not whole numbers of rows"
        raise code.error(f"the fit of {unweighted} takes no sample_weight, and {why}")
    else:
        _fit_with(code, estimator, x, y, WEIGHTS, weights)


def _model_without_weights(estimator: Any) -> str:
    """Return the class name of a predictive model in `estimator` that cannot take row weights.

    Only a pipeline's last step, and the models nested in it, are searched. The result is "" if
    `sample_weight` reaches that step, or if all those models accept it.
    """
    if fit_keywords(estimator, WEIGHTS)[-1]:
        return ""
    for part in parts_of(final_step(estimator)):
        is_model = hasattr(part, "predict") and len(parts_of(part)) == 1
        if is_model and not has_fit_parameter(part, WEIGHTS):
            return type(part).__name__
    return ""


def _fit_to_copies(
    code: UserCode, estimator: Any, x: Array, y: Array, counts: Indices, seed: int
) -> None:
    """Fit the estimator in place, with each row repeated as often as `counts` says.

    A part that takes `groups` is told which rows are copies of each other. Otherwise, raise an
    error if a user's own class seems to hold out rows, since copies would leak into them.
    """
    rows, parts = np.arange(len(y)).repeat(counts), parts_of(estimator)
    if any(has_fit_parameter(part, GROUPS) for part in parts):
        _fit_with(code, estimator, x[rows], y[rows], GROUPS, rows)
        return
    _fit(code, estimator, x[rows], y[rows])
    # The parameters of a class of the user's need not show that it holds out rows.
    unknown = [
        part
        for part in parts
        if hasattr(part, "predict")
        and not is_from_sklearn(part)
        and not has_fit_parameter(part, WEIGHTS)
    ]
    remedy = "let its fit take sample_weight or groups"
    if unknown and any(map(holds_out_rows, parts_of(estimator))):
        raise code.error(f"{WOULD_LEAK}; {remedy}")
    if unknown and _depends_on_order(code, estimator, x[rows], y[rows], seed):
        raise code.error(
            "its fit depends on the order of the rows, as if it held some out, "
            f"and copies of a row would leak into those; {remedy}"
        )


def _depends_on_order(code: UserCode, fitted: Any, x: Array, y: Array, seed: int) -> bool:
    """Return whether refitting the estimator to the shuffled rows changes its predictions.

    A change suggests that the estimator holds out some rows.
    """
    twin, order = clone(fitted), np.random.default_rng(seed).permutation(len(y))
    _fit(code, twin, x[order], y[order])
    first, second = (predicting_by(code, each.predict, seed).predict(x) for each in (fitted, twin))
    return not np.allclose(first, second, rtol=1e-9, atol=SAME_FIT_TO * y.std())


def _fit(code: UserCode, estimator: Any, x: Array, y: Array, **keywords: Array | Indices) -> None:
    with config_context(enable_metadata_routing=False):
        code.call(estimator.fit, x, y, **keywords)


def _fit_with(
    code: UserCode, estimator: Any, x: Array, y: Array, name: str, values: Array | Indices
) -> None:
    """Fit the estimator in place, passing `values` to each part whose `fit` takes `name`.

    `name` is `sample_weight` or `groups`, and `values` has one entry for each row.
    """
    keywords = fit_keywords(estimator, name)
    reached = [keyword for keyword in keywords if keyword]
    missed = [step for step in steps_of(estimator).values() if not all(fit_keywords(step, name))]
    hidden = [part for step in missed for part in parts_of(step) if has_fit_parameter(part, name)]
    if hidden and _can_route(estimator, name):
        with config_context(enable_metadata_routing=True):
            _request(estimator, name)
            code.call(estimator.fit, x, y, **{name: values})
    elif keywords[-1] or (reached and name == GROUPS):
        _fit(code, estimator, x, y, **dict.fromkeys(reached, values))
    else:
        raise code.error(f"its fit does not hand {name} on, which this sampling needs")


def _can_route(estimator: Any, name: str) -> bool:
    """Return True if an argument `name` of the estimator's `fit` can reach an estimator within it.

    The test is made on a clone, with scikit-learn's metadata routing turned on.
    """
    with config_context(enable_metadata_routing=True):
        try:
            _request(twin := clone(estimator), name)
            return bool(get_routing_for_object(twin).consumes("fit", [name]))
        except NotImplementedError:  # a part such as AdaBoost has no routing
            return False


def _request(estimator: Any, name: str) -> None:
    """Set up scikit-learn's metadata routing so that the argument `name` reaches nested estimators.

    Each one that accepts the argument, such as `sample_weight`, is made to request it for both
    fitting and scoring. The estimator is changed in place.
    """
    for part in parts_of(estimator):
        for method in ("fit", "score"):
            ask = getattr(part, f"set_{method}_request", None)
            if ask and name in signature(getattr(part, method)).parameters:
                ask(**{name: True})
        if isinstance(part, RFECV) and part.scoring is None:  # its default scorer asks for nothing
            part.scoring = "accuracy" if is_classifier(part) else "r2"
        if isinstance(scoring := getattr(part, "scoring", None), str):
            part.scoring = scoring = get_scorer(scoring)
        if name == WEIGHTS and (ask := getattr(scoring, "set_score_request", None)):
            ask(sample_weight=True)

"""Fitting a user's scikit-learn estimator to one bag, so that it serves as an ensemble's member."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, clone

from bagrisk.core.arrays import Array
from bagrisk.core.user_code import UserCode
from bagrisk.learners.predictor import Function, Linear, Predictor
from bagrisk.learners.sklearn_parts import final_step
from bagrisk.learners.sklearn_weights import fit_weighted
from bagrisk.learners.threshold import with_threshold
from bagrisk.learners.user_predictions import predicting_by, probing

FAR_ROWS = 8
MOST_PROBED_NUMBERS = 1_000_000  # at once, where coefficients are read from predictions


def fitted_member(code: UserCode, x: Array, y: Array, weights: Array, seed: int) -> Predictor:
    """Return a member made by fitting a clone of the user's estimator to rows of positive weight.

    A classifier predicts by its `decision_function` if it has one, since a score says more than a
    class. A classifier whose bag holds a single class votes for that class.
    """
    estimator, rows = _seeded_clone(code, seed), weights.nonzero()[0]
    if set(y[rows]) in ({-1}, {1}) and _is_classifier(estimator):
        return Linear(np.zeros((x.shape[1], 1)), y[rows[0]])
    fit_weighted(code, estimator, x[rows], y[rows], weights[rows], seed)
    fit = predicting_by(code, estimator.predict, seed)
    if hasattr(estimator, "decision_function"):
        fit = with_threshold(predicting_by(code, estimator.decision_function, seed), fit, x)
    with probing():
        return _by_coefficients(fit, estimator, x)
    return fit


def _seeded_clone(code: UserCode, seed: int) -> Any:
    """Return an unfitted copy of the user's estimator, with `code.arguments` as its parameters.

    Each `random_state` that is None is set to `seed`.
    """
    estimator = code.call(clone, code.thing)
    parameters = code.call(estimator.set_params, **code.arguments).get_params()
    unseeded = [name for name in parameters if "random_state" in name and parameters[name] is None]
    estimator.set_params(**dict.fromkeys(unseeded, seed))
    return estimator


def _is_classifier(estimator: Any) -> bool:
    """Return whether the estimator is a classifier or wraps one.

    scikit-learn's own `is_classifier` is not used, because it fails on a plain class.
    """
    model = final_step(estimator)
    if isinstance(model, ClassifierMixin) or hasattr(model, "decision_function"):
        return True
    return hasattr(model, "estimator") and _is_classifier(model.estimator)


def _by_coefficients(fit: Function, estimator: Any, x: Array) -> Predictor:
    """Return the fit as a `Linear` member if it is linear in x, and otherwise unchanged.

    Coefficients give the risk with no test rows. They are read from predictions where the
    estimator's `coef_` is missing or does not reproduce the fit. Linearity is checked on the rows
    of `x`, and on some rows that lie far outside them.
    """
    d = x.shape[1]
    probes = np.vstack([np.zeros(d), -4 * x[:FAR_ROWS], x])
    predictions = fit.predict(probes)[:, 0]
    intercept, values = predictions[0], predictions - predictions[0]
    far = len(x[:FAR_ROWS])

    def agree(first: Array, second: Array) -> bool:
        return bool(np.abs(first - second).max() <= 1e-7 * np.abs(predictions).max())

    if not agree(values[1 : 1 + far], -4 * values[1 + far : 1 + 2 * far]):
        return fit
    slopes = np.ravel(getattr(estimator, "coef_", ()))
    if len(slopes) != d or not agree(probes @ slopes, values):
        block = max(1, MOST_PROBED_NUMBERS // d)
        units = (np.eye(min(block, d - start), d, start) for start in range(0, d, block))
        slopes = np.concatenate([fit.predict(rows)[:, 0] for rows in units]) - intercept
    is_linear = agree(probes @ slopes, values)
    return Linear(slopes[:, None], intercept, fit.thresholds) if is_linear else fit

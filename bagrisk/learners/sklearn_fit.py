"""One fit of a user's linear scikit-learn estimator to weighted rows."""

from inspect import Parameter, signature
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from bagrisk.core.arrays import Array

if TYPE_CHECKING:
    from bagrisk.core.user_code import UserCode

MOST_PROBED_NUMBERS = 1_000_000  # at once, where coefficients are read from predictions


def fit_estimator(code: "UserCode", x: Array, y: Array, weights: Array, seed: int) -> Array:
    """The d coefficients of a clone, and then its intercept."""
    estimator, rows = code.call(clone, code.thing), weights.nonzero()[0]
    parameters = estimator.get_params()
    unseeded = [name for name in parameters if "random_state" in name and parameters[name] is None]
    estimator.set_params(**dict.fromkeys(unseeded, seed))
    keywords: list[str] = []
    if (weights[rows] != 1).any():
        routes = _weight_keywords(estimator)
        # Copies of a row would stand on both sides of a split inside the estimator.
        splits = any(name.rpartition("__")[2] == "cv" for name in parameters)
        if not all(routes) and not splits and (weights == weights.round()).all():
            rows = rows.repeat(weights[rows].astype(int))
        elif routes[-1]:
            keywords = [keyword for keyword in routes if keyword]
        else:
            raise code.error("its fit takes no sample_weight, which this sampling needs")
    with config_context(enable_metadata_routing=False):
        code.call(estimator.fit, x[rows], y[rows], **dict.fromkeys(keywords, weights[rows]))
        return _coefficients(code, estimator, x)


def _weight_keywords(estimator: Any) -> list[str | None]:
    """For each step, the keyword of `fit` that gives it weights, or None. The model comes last."""
    if isinstance(estimator, Pipeline):
        steps = [(name, step) for name, step in estimator.steps if hasattr(step, "fit")]
        return [
            keyword and f"{name}__{keyword}"
            for name, step in steps
            for keyword in _weight_keywords(step)
        ]
    if has_fit_parameter(estimator, "sample_weight"):
        return ["sample_weight"]
    # A wrapper such as GridSearchCV hands its further keywords on.
    inner = getattr(estimator, "estimator", getattr(estimator, "regressor", None))
    kinds = [parameter.kind for parameter in signature(estimator.fit).parameters.values()]
    if inner is not None and Parameter.VAR_KEYWORD in kinds:
        return _weight_keywords(inner)
    return [None]


def _coefficients(code: "UserCode", estimator: Any, x: Array) -> Array:
    """The slopes and the intercept, read from predictions where `coef_` will not do."""
    score = getattr(estimator, "decision_function", None) or estimator.predict  # a classifier's

    def predict(rows: Array) -> Array:
        predictions = np.ravel(code.call(score, rows))
        return code.checked(predictions, rows.shape[:1], "a prediction for each row")

    d, probes = x.shape[1], x[:8]
    intercept, *expected = predict(np.vstack([np.zeros(d), probes]))

    def explains(slopes: Array) -> bool:
        tolerance = 1e-7 * np.abs(expected).max()
        return np.allclose(probes @ slopes + intercept, expected, rtol=0, atol=tolerance)

    slopes = np.ravel(getattr(estimator, "coef_", ()))
    if len(slopes) != d or not explains(slopes):
        block = max(1, MOST_PROBED_NUMBERS // d)
        units = (np.eye(min(block, d - start), d, start) for start in range(0, d, block))
        slopes = np.concatenate([predict(rows) for rows in units]) - intercept
    if not explains(slopes):
        raise code.error("its predictions are not linear in x")
    return np.append(slopes, intercept)

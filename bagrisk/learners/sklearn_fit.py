"""One fit of a user's scikit-learn estimator to weighted rows."""

from inspect import Parameter, signature
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from bagrisk.core.arrays import Array
from bagrisk.learners.predictor import Function, Linear, Predictor

if TYPE_CHECKING:
    from bagrisk.core.user_code import UserCode

FAR_ROWS = 8
MOST_PROBED_NUMBERS = 1_000_000  # at once, where coefficients are read from predictions


def fit_estimator(code: "UserCode", x: Array, y: Array, weights: Array, seed: int) -> Any:
    """A fitted clone, with the code's arguments as its parameters."""
    estimator, rows = code.call(clone, code.thing), weights.nonzero()[0]
    parameters = code.call(estimator.set_params, **code.arguments).get_params()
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
    return estimator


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


def as_predictor(fit: Function, estimator: Any, x: Array) -> Predictor:
    """The fit by its coefficients, if it is linear in x: that gives its risk with no test rows.

    They are read from predictions where `coef_` will not do. Beside the rows of X, some that lie
    far outside them must agree.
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
    return Linear(slopes[:, None], intercept) if agree(probes @ slopes, values) else fit

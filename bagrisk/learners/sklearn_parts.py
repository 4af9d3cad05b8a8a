"""The estimators that a scikit-learn estimator is made of, and what each of them does."""

from inspect import Parameter, signature
from typing import Any

from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_selection import SelectFromModel
from sklearn.model_selection import GridSearchCV, RandomizedSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

# These hand the keywords of `fit` on as they are. Some other wrappers need metadata routing.
PLAIN_WRAPPERS = (GridSearchCV, RandomizedSearchCV, SelectFromModel, TransformedTargetRegressor)


def parts_of(estimator: Any) -> list[Any]:
    """Return the estimator and every estimator nested in it, as a parameter or from its fit."""
    parts: dict[int, Any] = {}
    waiting = [estimator]
    while waiting:
        thing = waiting.pop()
        if isinstance(thing, list | tuple):
            waiting += thing
        elif hasattr(thing, "fit") and not isinstance(thing, type) and id(thing) not in parts:
            parts[id(thing)] = thing
            waiting += _attributes(thing).values()
    return list(parts.values())


def steps_of(estimator: Any) -> dict[str, Any]:
    """Return a pipeline's steps in order, keyed by the prefix that addresses each in `fit`.

    Nested pipelines are flattened, and the model is last. Any other estimator is a single step,
    with an empty prefix.
    """
    if not isinstance(estimator, Pipeline):
        return {"": estimator}
    return {
        f"{name}__{prefix}": inner
        for name, step in estimator.steps
        if hasattr(step, "fit")
        for prefix, inner in steps_of(step).items()
    }


def final_step(estimator: Any) -> Any:
    return list(steps_of(estimator).values())[-1]


def fit_keywords(estimator: Any, name: str) -> list[str | None]:
    """Return the keywords by which a pipeline's `fit` passes the argument `name` to its steps.

    There is one for each step, such as `ridge__sample_weight` for the name `sample_weight`. A step
    that cannot be given the argument gets None.
    """
    keywords: list[str | None] = []
    for prefix, step in steps_of(estimator).items():
        if has_fit_parameter(step, name):
            keywords.append(prefix + name)
        elif (inner := _plainly_wrapped(step)) is not None:
            keywords += [each and prefix + each for each in fit_keywords(inner, name)]
        else:
            keywords.append(None)
    return keywords


def holds_out_rows(part: Any) -> bool:
    """Return whether an estimator's parameters show that it holds out rows to validate itself.

    Cross-validation and early stopping both do so.
    """
    attributes = _attributes(part)
    has_folds = "cv" in attributes or any(hasattr(v, "get_n_splits") for v in attributes.values())
    return has_folds or bool(attributes.get("early_stopping", attributes.get("n_iter_no_change")))


def is_from_sklearn(part: Any) -> bool:
    """Return whether an estimator's `fit` is scikit-learn's own, even if only by inheritance."""
    return str(getattr(part.fit, "__module__", "")).partition(".")[0] == "sklearn"


def _plainly_wrapped(step: Any) -> Any:
    """Return the inner estimator to which a wrapper's `fit` passes its extra keywords, or None."""
    kinds = [parameter.kind for parameter in signature(step.fit).parameters.values()]
    is_plain = isinstance(step, PLAIN_WRAPPERS) or not is_from_sklearn(step)
    if is_plain and Parameter.VAR_KEYWORD in kinds:
        return getattr(step, "estimator", getattr(step, "regressor", None))
    return None


def _attributes(part: Any) -> dict[str, Any]:
    return getattr(part, "__dict__", {})

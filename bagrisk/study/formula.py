"""A user's own formula for the limit."""

import math
from collections.abc import Mapping
from inspect import Parameter
from numbers import Real
from typing import Any

import numpy as np

from bagrisk.errors import suggestion
from bagrisk.metrics import METRICS
from bagrisk.model.scenario import Scenario
from bagrisk.spec.values import Fields, Settings
from bagrisk.user_code import UserCode


def evaluate_formula(formula: UserCode, settings: Settings, scenario: Scenario) -> dict[str, float]:
    """Its metrics, from the arguments that it names. Ratios are those of the `scenario`."""
    available = _arguments(settings, scenario)
    arguments: dict[str, Any] = {}
    for name, parameter in formula.parameters.items():
        if parameter.kind is Parameter.VAR_KEYWORD:
            arguments |= {
                key: value() if callable(value) else value for key, value in available.items()
            }
        elif name in available:
            arguments[name] = available[name]() if callable(available[name]) else available[name]
        elif (
            parameter.default is Parameter.empty and parameter.kind is not Parameter.VAR_POSITIONAL
        ):
            raise formula.error(f"its argument {name} is no setting{suggestion(name, available)}")
    with np.errstate(all="ignore"):  # at the threshold a formula may divide by 0
        result = formula.call(formula.thing, **arguments)
    metrics = result if isinstance(result, Mapping) else {"risk": result}
    return {name: _checked(formula, name, value, scenario) for name, value in metrics.items()}


def _arguments(settings: Settings, scenario: Scenario) -> dict[str, Any]:
    """Every setting, with numbers in place of `best`. What is slow or may fail is a function."""
    population, estimator = scenario.population, scenario.estimator
    arguments = {name: _plain(value) for name, value in settings.items()}
    ratios = {"gamma": population.gamma, "theta": estimator.theta, "ridge": estimator.ridge}
    ratios |= {"r": scenario.r, "sigma": scenario.sigma, "delta": scenario.delta}
    ratios |= {"column_share": estimator.column_share, "lasso": estimator.lasso}
    if population.features is not None:
        ratios["width"] = population.features.width
    arguments |= {name: np.float64(value) for name, value in ratios.items()}
    return arguments | {
        "n": population.n,
        "d": lambda: population.d,
        "eigenvalues": lambda: population.covariance.eigenvalues(population.d).copy(),
    }


def _plain(value: object) -> object:
    if isinstance(value, Fields):
        return dict(value)
    return str(value) if isinstance(value, UserCode) else value


def _checked(formula: UserCode, name: object, value: object, scenario: Scenario) -> float:
    if name not in METRICS:
        raise formula.error(f"{name!r} is no metric{suggestion(str(name), METRICS)}")
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if not isinstance(value, Real):
        found = f"the shape {value.shape}" if isinstance(value, np.ndarray) else repr(value)[:40]
        raise formula.error(f"it returned {found}, and must return a number or {{metric: number}}")
    if math.isnan(value):
        where = f"γ = {scenario.population.gamma:.6g}, θ = {scenario.estimator.theta:.6g}"
        raise formula.error(f"it returned NaN for the {name} at {where}")
    return float(value)

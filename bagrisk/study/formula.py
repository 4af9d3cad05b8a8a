"""A user's own formula for the limit."""

import math
from collections.abc import Collection, Mapping
from inspect import Parameter
from numbers import Real
from typing import Any

import numpy as np

from bagrisk.core.arrays import Frozen
from bagrisk.core.errors import InputError, suggestion
from bagrisk.core.user_code import UserCode
from bagrisk.limits.optimum import tuned
from bagrisk.metrics import METRICS
from bagrisk.scenario import Scenario
from bagrisk.spec.settings import TUNABLE
from bagrisk.spec.values import Fields, Settings


def evaluate_formula(formula: UserCode, settings: Settings, scenario: Scenario) -> dict[str, float]:
    """The formula's metrics, from the arguments that it names. Ratios are the `scenario`'s."""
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


def tuned_by_formula(
    formula: UserCode, settings: Settings, scenario: Scenario, names: Collection[str]
) -> Scenario:
    """The scenario with the named settings where the formula is least.

    A formula seldom holds over a whole range. Where it fails, or is negative, it has no value.
    """

    def value(point: Scenario) -> float:
        try:
            found = _minimised(formula, evaluate_formula(formula, settings, point))
        except InputError:
            return math.inf
        return found if found >= 0 else math.inf

    best = tuned(scenario, names, value)
    if _minimised(formula, evaluate_formula(formula, settings, best)) < 0:
        raise formula.error(f"it is negative at every {' and '.join(names)}, so none is best")
    return best


def _minimised(formula: UserCode, metrics: Mapping[str, float]) -> float:
    """The risk; or what stands for it in a formula that does not give one."""
    if "risk" in metrics:
        return metrics["risk"]
    if {"bias", "variance"} <= metrics.keys():
        return metrics["bias"] + metrics["variance"]
    if len(metrics) == 1:
        return next(iter(metrics.values()))
    raise formula.error("best minimises the risk, so return that, or just one other metric")


def _arguments(settings: Settings, scenario: Scenario) -> dict[str, Any]:
    """Every setting, with numbers in place of `best`. What is slow or may fail is a function."""
    arguments = {name: _plain(value) for name, value in settings.items()}
    numbers = {name: scenario.value(name) for name in TUNABLE} | {"delta": scenario.delta}
    found = numbers | scenario.population.formula_arguments()
    if isinstance(found.get("signal"), np.ndarray) and isinstance(arguments["signal"], dict):
        del found["signal"]  # a file stays a file
    # As NumPy's numbers, they divide by 0 without an error.
    return arguments | {k: np.float64(v) if isinstance(v, float) else v for k, v in found.items()}


def _plain(value: object) -> object:
    """As the user gave it. An array is read-only."""
    if isinstance(value, Frozen):
        return value.array
    if isinstance(value, Fields):
        fields = {name: _plain(item) for name, item in value.items()}
        is_bare_array = len(fields) == 1 and isinstance(fields.get("file"), np.ndarray)
        return fields["file"] if is_bare_array else fields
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
        where = f"γ = {scenario.population.gamma:.6g}, θ = {scenario.ensemble.theta:.6g}"
        raise formula.error(f"it returned NaN for the {name} at {where}")
    return float(value)

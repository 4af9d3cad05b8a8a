"""The keyword arguments that a user's member, metric or formula may ask for by name."""

from collections.abc import Collection
from inspect import Parameter
from typing import Any

import numpy as np

from bagrisk.core.arrays import Frozen
from bagrisk.core.errors import InputError, suggestion
from bagrisk.core.user_code import UserCode
from bagrisk.montecarlo.own_metrics import ARGUMENTS
from bagrisk.scenario import Scenario
from bagrisk.spec.settings import TUNABLE
from bagrisk.spec.values import Fields, Settings


def with_params(code: UserCode, settings: Settings) -> UserCode:
    """Return the user's code, bound to each number in the setting `params` that it accepts."""
    return code.given({k: value for k, value in _params(settings).items() if code.takes(k)})


def for_member(code: UserCode, settings: Settings, scenario: Scenario) -> UserCode:
    """Return a user's member, bound to the settings that its signature asks for.

    A function asks for each parameter after X, y and weights that has no default. `ridge` and
    `rng` are left out, since they are passed when the member is fitted.
    """
    names = [
        name
        for name, parameter in list(_named(code).items())[0 if code.is_estimator else 3 :]
        if parameter.default is Parameter.empty and name not in ("ridge", "rng", *code.arguments)
    ]
    return _given(code, names, available(settings, scenario))


def for_metric(code: UserCode, settings: Settings, scenario: Scenario) -> UserCode:
    """Return a user's metric, bound to the settings and `params` that its signature names.

    Arguments that change with each replicate, such as X and y, are passed later.
    """
    code, offered = with_params(code, settings), available(settings, scenario)
    names = [
        name
        for name, parameter in _named(code).items()
        if name not in (*ARGUMENTS, *code.arguments)
        and (parameter.default is Parameter.empty or offered.get(name) is not None)
    ]
    return _given(code, names, offered, ARGUMENTS)


def for_formula(code: UserCode, settings: Settings, scenario: Scenario) -> dict[str, Any]:
    """Return the keyword arguments with which to call a user's formula.

    A setting that has no effect in the case is passed as None. A formula with `**settings`
    receives every setting.
    """
    offered = available(settings, scenario) | _params(settings)
    for name, parameter in _named(code).items():
        if name not in offered and parameter.default is Parameter.empty:
            raise _unknown(code, name, offered)
    return {name: _evaluated(value) for name, value in offered.items() if code.takes(name)}


def available(settings: Settings, scenario: Scenario) -> dict[str, Any]:
    """Return every value that a user's code may ask for, by name, with numbers in place of `best`.

    A value that is slow to compute, or may fail, is given as a function of no arguments.
    """
    arguments = {name: _plain(value) for name, value in settings.items()}
    numbers = {name: scenario.value(name) for name in TUNABLE} | {"delta": scenario.delta}
    found = numbers | scenario.population.formula_arguments()
    if isinstance(found.get("signal"), np.ndarray) and isinstance(arguments["signal"], dict):
        del found["signal"]  # a file stays a file
    # As NumPy's numbers, they divide by 0 without an error.
    return arguments | {k: np.float64(v) if isinstance(v, float) else v for k, v in found.items()}


def _params(settings: Settings) -> dict[str, float]:
    """Return the numbers in the setting `params`, by name, as Python's plain ints and floats."""
    given = settings["params"] or {}
    return {name: float(v) if isinstance(v, float) else v for name, v in given.items()}


def _named(code: UserCode) -> dict[str, Parameter]:
    starred = Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD
    return {name: each for name, each in code.parameters.items() if each.kind not in starred}


def _given(
    code: UserCode, names: list[str], offered: dict[str, Any], others: Collection[str] = ()
) -> UserCode:
    """Return a user's function or class with the keyword arguments in `names` filled in.

    `offered` maps names to their values. A name with no value raises an error, which suggests the
    names in `offered` and in `others`.
    """
    for name in names:
        if offered.get(name) is None:
            raise _unknown(code, name, [*offered, *others])
    return code.given({name: _evaluated(offered[name]) for name in names})


def _unknown(code: UserCode, name: str, known: Collection[str]) -> InputError:
    if name in (*known, "beta", "eigenvalues"):
        return code.error(f"it asks for {name}, which this case does not have")
    return code.error(
        f"its argument {name} is no setting{suggestion(name, known)}, and is not in params"
    )


def _evaluated(value: Any) -> Any:
    return value() if callable(value) else value


def _plain(value: object) -> object:
    """Return a setting's value in the plain Python form in which the user gave it.

    Mappings become dicts, code becomes its label, and an array stays read-only.
    """
    if isinstance(value, Frozen):
        return value.array
    if isinstance(value, Fields):
        fields = {name: _plain(item) for name, item in value.items()}
        is_bare_array = len(fields) == 1 and isinstance(fields.get("file"), np.ndarray)
        return fields["file"] if is_bare_array else fields
    return str(value) if isinstance(value, UserCode) else value

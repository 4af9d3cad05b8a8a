"""The result tables: a column for each setting, then the results."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import pandas as pd

from bagrisk.core.reasons import Cause, Reason, joined
from bagrisk.core.user_code import UserCode
from bagrisk.execution import machine
from bagrisk.metrics import GIVEN_X, METRICS
from bagrisk.spec.settings import RESOLVED, SETTINGS, VARIABLES, inner_variables
from bagrisk.spec.values import Fields, lookup, yaml_line
from bagrisk.study.case import DERIVED, Case
from bagrisk.study.claims import solve_together
from bagrisk.study.means import estimate_of
from bagrisk.study.measuring import Measurements

# These are named even at their defaults.
ALWAYS_NAMED = ("n", "r", "sigma", "sampling", "theta", "bags", "activation")
Result = tuple[Case, dict[str, Any]]


def cases_table(cases: Sequence[Case]) -> pd.DataFrame:
    return results_table([(case, {}) for case in cases])


def theory_table(cases: Sequence[Case]) -> pd.DataFrame:
    """Return a table with a row for each case: its settings, its limits, and why any is missing."""
    solve_together(case.theory for case in cases)
    table = results_table([(case, _limits(case)) for case in cases])
    return table.assign(reason=list(map(_why_no_limit, cases)))


def simulation_table(cases: Sequence[Case], measured: Measurements) -> pd.DataFrame:
    """Return a table with a row for each case: its settings, and each metric's mean and error."""
    table = results_table([(case, _summary(case, measured)) for case in cases])
    return table.assign(
        near_threshold=[case.theory.is_near_threshold for case in cases],
        reason=[_why_no_estimate(case, measured) for case in cases],
    )


def replicates_table(cases: Sequence[Case], measured: Measurements) -> pd.DataFrame:
    """Return a table with a row for each replicate of each case.

    It has the case's settings, the replicate's metrics, and last any metrics given X.
    """
    parts = [pd.DataFrame(measured[case]).rename_axis("replicate") for case in cases]
    values = pd.concat(parts, keys=range(len(cases))).reset_index("replicate")
    values = values[sorted(values, key=lambda name: name.endswith(GIVEN_X))]
    settings = results_table([(case, {"d": case.population.d}) for case in cases])
    return settings.join(values).reset_index(drop=True)


def timing_table(cases: Sequence[Case], measured: Measurements) -> pd.DataFrame:
    """Return a table with a row for each timed case: its mean seconds, and the machine's name."""
    table = results_table([(case, _summary(case, measured)) for case in cases])
    return table.assign(machine=machine.description())


def varying(cases: Sequence[Case]) -> list[str]:
    """Return the names of the settings whose values differ among the cases.

    Where only a number inside a mapping differs, name that number, as in `covariance.ar1`.
    """
    names = []
    for name in SETTINGS:
        values = {case.settings[name] for case in cases}
        if values == {None, SETTINGS[name].default} and name not in ALWAYS_NAMED:
            continue  # another setting that varies has made it idle
        inner = inner_variables(name, (case.settings[name] for case in cases))
        if len({_without(value, inner) for value in values}) > 1 and name != "params":
            names.append(name)
        else:
            names += [v for v in inner if len({lookup({name: value}, v) for value in values}) > 1]
    return names


def _without(value: object, variables: list[str]) -> object:
    if not isinstance(value, Fields):
        return value
    fields = [variable.partition(".")[2] for variable in variables]
    return tuple((name, None if name in fields else item) for name, item in value.pairs)


def _limits(case: Case) -> dict[str, float]:
    limit = case.theory.whole_limit
    ours = {name: limit.metrics.get(name, math.nan) for name in case.theory.names}
    ours |= {f"{name}_se": error for name, error in limit.errors.items()}
    theirs = {f"formula_{name}": value for name, value in case.formula_metrics.items()}
    return ours | case.theory.diagnostics | theirs


def _why_no_limit(case: Case) -> Reason | None:
    """Return the reason why the theory leaves some or all of a case's metrics empty; else None."""
    limit = case.theory.limit
    if limit.refusal:
        return limit.refusal.reason
    lacking = [name for name in case.asked_metrics if name not in limit.metrics]
    if not (lacking or limit.withheld):
        return None
    reasons = {name: Cause.NOT_IN_THEORY(name) for name in lacking if name in METRICS}
    return joined(*(reasons | {k: why.reason for k, why in limit.withheld.items()}).values())


def _summary(case: Case, measured: Measurements) -> dict[str, Any]:
    summary: dict[str, Any] = {"d": case.population.d}
    for metric in _reported(case):
        estimate = estimate_of(case, metric, measured[case])
        summary |= {metric: estimate.mean, f"{metric}_se": estimate.error}
    return summary


def _why_no_estimate(case: Case, measured: Measurements) -> Reason | None:
    """Return why some of a case's metrics have no simulated mean; None if all have one.

    Each metric may have a reason of its own. The result combines the first such reason with those
    of the metrics that the spec explicitly asks for.
    """
    reasons = {name: estimate_of(case, name, measured[case]).reason for name in _reported(case)}
    first = next(filter(None, reasons.values()), None)
    asked = [reason for name, reason in reasons.items() if name in case.asked_metrics]
    dominated = [why for why in (first, *asked) if why and why.cause is Cause.DOMINATED]
    together = Cause.DOMINATED(", ".join(dict.fromkeys(str(why.details[0]) for why in dominated)))
    return joined(*(together if why in dominated else why for why in (first, *asked)))


def _reported(case: Case) -> list[str]:
    """Return the names of the metrics in a case's simulation results: measured, or asked for."""
    asked = case.asked_metrics if case.spec.is_simulated else []
    return list(dict.fromkeys([*case.simulation.metrics, *asked]))


def _as_passed(values: list[float | None]) -> pd.Series:
    """Return the values of a user's parameter as a table column in which integers stay integers."""
    kinds = {type(value) for value in values if value is not None}
    if int not in kinds:
        return pd.Series(values, dtype=float)
    if kinds == {int}:
        return pd.Series(values, dtype="Int64" if None in values else int)
    return pd.Series([float(v) if isinstance(v, float) else v for v in values], dtype=object)


def results_table(results: Sequence[Result]) -> pd.DataFrame:
    """Return a table with a row per (case, cells) pair: the case's settings, then the cells."""
    cases = [case for case, _ in results]
    columns: dict[str, Any] = {"label": [case.spec.label for case in cases]}
    written = zip(*(case.settings.values() for case in cases), strict=True)
    given = dict(zip(SETTINGS, written if cases else [()] * len(SETTINGS), strict=True))
    own = inner_variables("params", given["params"])
    for name in (*VARIABLES, *own):
        if name in SETTINGS:
            columns[name] = _setting_column(cases, name, given[name])
        elif Fields in set(map(type, given[name.partition(".")[0]])):
            values = _mapped(partial(_inner_number, name), given[name.partition(".")[0]])
            if any(value is not None for value in values):
                columns[name] = _as_passed(values) if name in own else values
    for column, name in RESOLVED.items():
        is_plain = all(isinstance(value, float) for value in columns[name])
        columns[column] = columns[name] if is_plain else [case.number_used(name) for case in cases]
    found = pd.DataFrame([row for _, row in results])
    if "d" in found:  # a simulation has it even where only gamma was given
        columns["d"] = found.pop("d").tolist()
    return pd.concat([pd.DataFrame(columns), found], axis=1)


def _setting_column(cases: Sequence[Case], name: str, given: Sequence[Any]) -> list[Any]:
    """Return the column of a results table that shows the setting `name`, with a cell per case.

    `given` has each case's value of the setting. A None is replaced by any number that other
    settings imply, as `d` and `n` imply `gamma`.
    """
    if name in DERIVED and None in given:
        return [case.table_value(name) for case in cases]
    return _mapped(lambda v: yaml_line(v) if isinstance(v, Fields | UserCode) else v, given)


def _inner_number(variable: str, value: Any) -> Any:
    return lookup({variable.partition(".")[0]: value}, variable)


def _mapped(function: Callable[[Any], Any], values: Sequence[Any]) -> list[Any]:
    """Return `function` applied to each of `values`, with one call for each distinct object.

    This saves time, because a sweep repeats a few objects many times.
    """
    distinct = dict(zip(map(id, values), values, strict=True))
    results = {key: function(value) for key, value in distinct.items()}
    return list(map(results.__getitem__, map(id, values)))

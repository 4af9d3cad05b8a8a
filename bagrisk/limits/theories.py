"""The list of all theories, and functions that pick one for a scenario and ask for its limit."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from pkgutil import resolve_name
from typing import Any

from bagrisk.core.errors import RunError, SettingError
from bagrisk.core.reasons import Refusal
from bagrisk.limits.limit import Limit, sources
from bagrisk.limits.theory import Sampled, SlowlyApproached, Theory
from bagrisk.scenario import Scenario

# Each is "module:class". The first that has no objection to a scenario gives its limit.
_THEORIES = (
    "bagrisk.limits.linear:LinearTheory",
    "bagrisk.limits.tuned_ridge:TunedRidgeTheory",
    "bagrisk.limits.negative_ridge:NegativeRidgeTheory",
    "bagrisk.limits.linear_features:LinearFeatureTheory",
    "bagrisk.limits.profiled:ProfiledTheory",
    "bagrisk.limits.columns:ColumnTheory",
    "bagrisk.limits.losses.theory:LossTheory",
    "bagrisk.limits.link:LinkTheory",
    "bagrisk.limits.table.theory:RowByRowTheory",
    "bagrisk.limits.table.theory:GaussianEquivalent",
)


@cache
def all_theories() -> list[Theory[Any]]:
    return [resolve_name(path)() for path in _THEORIES]


class _NoTheory(Theory[Scenario]):
    """A placeholder for data that no theory covers. It objects to every scenario."""

    name = "these data"

    def limit(self, scenario: Scenario) -> Limit:
        return Limit({})

    def objections(self, scenario: Scenario) -> list[Refusal]:
        return [Refusal("data", "no theory covers these data")]


def find_theory(scenario: Scenario) -> tuple[Theory[Any], list[Refusal]]:
    """Return the theory for the scenario, and the reasons why it does not cover the scenario.

    The list of reasons is empty if some theory covers it. Otherwise the theory that comes nearest
    is returned, which can still tell the range of eigenvalues, and how large n must be.
    """
    for theory in all_theories():
        if not theory.objections(scenario):
            return theory, []
    given = scenario.non_default_settings.keys()
    able = [theory for theory in all_theories() if given >= {*theory.requires}]
    able = [theory for theory in able if "data" not in theory.unknown_settings(scenario)]
    triggered = [theory for theory in able if given & theory.trigger_settings]

    def distance(theory: Theory[Any]) -> tuple[bool, int]:
        return bool(theory.unknown_settings(scenario)), len(theory.objections(scenario))

    nearest = min(triggered or able, key=distance, default=_NoTheory())
    return nearest, nearest.objections(scenario)


def nearest_theory(scenario: Scenario) -> Theory[Any]:
    return find_theory(scenario)[0]


def theory_of(scenario: Scenario) -> Theory[Any]:
    """Return the theory that covers the scenario, or raise `SettingError` if none does."""
    theory, objections = find_theory(scenario)
    if objections:
        raise SettingError(objections[0].setting, objections[0].problem)
    return theory


def why_too_large(scenario: Scenario, memory_bytes: float) -> Refusal | None:
    """Return why the scenario's theory needs more than `memory_bytes`, or None if it fits.

    The check itself allocates nothing large.
    """
    for theory in all_theories():
        if not theory.unknown_settings(scenario):
            return theory.why_too_large(scenario, memory_bytes)
    return None


def theory_of_threshold(scenario: Scenario) -> Theory[Any] | None:
    """Return a theory that knows the scenario's interpolation threshold, or None if none does.

    The theory need not cover the scenario's metrics.
    """
    theory, objections = find_theory(scenario)
    return theory if {each.setting for each in objections} <= {*theory.leaves_threshold} else None


def why_undefined(scenario: Scenario) -> Refusal | None:
    """Return why a member's fit has no unique solution, or None if no theory finds a reason."""
    theory = theory_of_threshold(scenario)
    return theory.why_undefined(scenario) if theory else None


def limit_of(scenario: Scenario) -> Limit:
    """Return the scenario's limit. Raise `SettingError` if it has no theory, or no unique fit."""
    theory = theory_of(scenario)
    if refusal := theory.why_undefined(scenario):
        raise SettingError(refusal.setting, refusal.problem)
    return theory.limit(scenario)


def sharper_limit(theory: Theory[Any], scenario: Scenario, accuracy: Mapping[str, float]) -> Limit:
    """Return the theory's limit, sampled further if it is a mean of random terms.

    `accuracy` maps metrics to the largest standard error wanted, as a share of the value.
    """
    if isinstance(theory, Sampled):
        return theory.sharper_limit(scenario, accuracy)
    return theory.limit(scenario)


def with_sources(limit: Limit, scenario: Scenario, solve: Callable[[Scenario], Limit]) -> Limit:
    """Return `limit` with the sources of the risk added, if it is for one member and lacks them.

    The sources follow from the covariance of two different members' errors, which a slow theory
    does not compute at B = 1. So `solve`, a function from a scenario to its limit, is called again
    with B = ∞. If that fails, `limit` is returned unchanged.
    """
    if "squared_bias" in limit.metrics or not limit.metrics or scenario.ensemble.bags > 1:
        return limit
    try:
        infinite = solve(scenario.with_setting("bags", math.inf))
    except RunError:
        return limit
    if "squared_bias" not in infinite.metrics:
        return limit
    whole = "risk" if "risk" in limit.metrics else "test_error"
    found = sources(infinite.metrics["squared_bias"], infinite.metrics[whole], limit.metrics[whole])
    errors = {name: infinite.errors[name] for name in found if name in infinite.errors}
    return replace(limit, metrics=limit.metrics | found, errors=limit.errors | errors)


def known_gap(scenario: Scenario) -> float:
    """Return the relative gap between simulation and limit that need not close as n grows."""
    theory = nearest_theory(scenario)
    return theory.known_gap(scenario) if isinstance(theory, SlowlyApproached) else 0.0


def is_large_enough(scenario: Scenario, tolerance: float) -> bool:
    """Return whether n is so large that a simulated mean nears its limit at the rate 1/n.

    Any part of their difference that does not fall as 1/n must be at most `tolerance`, which is in
    the metric's own units.
    """
    theory = nearest_theory(scenario)
    return not isinstance(theory, SlowlyApproached) or theory.is_large_enough(scenario, tolerance)

"""The theories, and which of them covers a scenario."""

from pkgutil import resolve_name
from typing import Any

from bagrisk.core.errors import SettingError
from bagrisk.limits.theory import Limit, Refusal, Theory
from bagrisk.scenario import Scenario

# Each is "module:class". The first that has no objection to a scenario gives its limit.
_THEORIES = (
    "bagrisk.limits.linear:LinearTheory",
    "bagrisk.limits.tuned_ridge:TunedRidgeTheory",
    "bagrisk.limits.columns:ColumnTheory",
    "bagrisk.limits.linear:ShiftTheory",
    "bagrisk.limits.linear_features:LinearFeatureTheory",
    "bagrisk.limits.profiled:ProfiledTheory",
    "bagrisk.limits.link:LinkTheory",
    "bagrisk.limits.link:LinkedLinearFeatureTheory",
    "bagrisk.limits.link:LinkedFeatureTheory",
    "bagrisk.limits.losses.theory:LossTheory",
    "bagrisk.limits.table.theory:RowByRowTheory",
    "bagrisk.limits.table.theory:GaussianEquivalent",
)
THEORIES: list[Theory[Any]] = [resolve_name(path)() for path in _THEORIES]


class _NoTheory(Theory[Scenario]):
    """What stands for a theory, with all the defaults, on data that none knows."""

    name = "these data"

    def limit(self, scenario: Scenario) -> Limit:
        return Limit({})

    def objections(self, scenario: Scenario) -> list[Refusal]:
        return [Refusal("data", "no theory covers these data")]


def nearest_theory(scenario: Scenario) -> Theory[Any]:
    """The theory that covers the scenario; or else, of those that know its data, the nearest.

    Even one that objects can tell the scenario's scales, and how large a simulation must be.
    """
    for theory in THEORIES:
        if not theory.objections(scenario):
            return theory
    able = [theory for theory in THEORIES if "data" not in theory.unknown_settings(scenario)]
    given = scenario.departures().keys()
    able = [theory for theory in able if given >= {*theory.requires}]
    called_for = [theory for theory in able if given & theory.speaks_for]
    return min(
        called_for or able, key=lambda theory: len(theory.objections(scenario)), default=_NoTheory()
    )


def why_no_theory(scenario: Scenario) -> Refusal | None:
    """None if some theory covers the scenario; otherwise the objection of the nearest."""
    return next(iter(nearest_theory(scenario).objections(scenario)), None)


def theory_of(scenario: Scenario) -> Theory[Any]:
    theory = nearest_theory(scenario)
    if objections := theory.objections(scenario):
        raise SettingError(objections[0].setting, objections[0].problem)
    return theory


def why_too_large(scenario: Scenario, memory_bytes: float) -> Refusal | None:
    """Why its theory cannot be worked out here. Unlike objections, this needs no memory."""
    understood = [theory for theory in THEORIES if not theory.unknown_settings(scenario)]
    return understood[0].why_too_large(scenario, memory_bytes) if understood else None


def theory_of_threshold(scenario: Scenario) -> Theory[Any] | None:
    """A theory that knows how near the threshold is, even if its metrics do not hold."""
    theory = nearest_theory(scenario)
    at_fault = {refusal.setting for refusal in theory.objections(scenario)}
    return theory if at_fault <= {*theory.leaves_threshold} else None


def why_undefined(scenario: Scenario) -> str:
    """Why the members have no unique minimiser, if a theory knows that they have none."""
    theory = theory_of_threshold(scenario)
    return theory.why_undefined(scenario) if theory else ""


def limit_of(scenario: Scenario) -> Limit:
    theory = theory_of(scenario)
    if problem := theory.why_undefined(scenario):
        raise SettingError("ridge", problem)
    return theory.limit(scenario)

"""The theories, and which of them covers a scenario.

To add one, write its class beside its mathematics, and list it in `THEORIES`.
"""

from bagrisk.core.errors import SettingError
from bagrisk.limits.columns import ColumnTheory
from bagrisk.limits.linear import LinearTheory
from bagrisk.limits.losses.theory import LossTheory
from bagrisk.limits.noise import WithAnyNoise
from bagrisk.limits.profiled import ProfiledTheory
from bagrisk.limits.theory import Limit, Refusal, Theory
from bagrisk.scenario import Scenario

LEAST_SQUARES = [LinearTheory(), ColumnTheory(), ProfiledTheory()]
THEORIES: list[Theory] = [*map(WithAnyNoise, LEAST_SQUARES), LossTheory()]


def why_no_theory(scenario: Scenario) -> Refusal | None:
    """None if some theory covers the scenario; otherwise the objection of the nearest."""
    if any(not theory.objections(scenario) for theory in THEORIES):
        return None
    called_for = [theory for theory in THEORIES if theory.model & set(scenario.departures())]
    return min((theory.objections(scenario) for theory in called_for or THEORIES), key=len)[0]


def theory_of(scenario: Scenario) -> Theory:
    for theory in THEORIES:
        if not theory.objections(scenario):
            return theory
    refusal = why_no_theory(scenario)
    assert refusal is not None
    raise SettingError(refusal.setting, refusal.problem)


def theory_bytes(scenario: Scenario) -> float:
    """About the memory that its limit takes. Unlike a theory's objections, this needs none."""
    understood = [theory for theory in THEORIES if not theory.unknown_settings(scenario)]
    return understood[0].peak_bytes(scenario) if understood else 0.0


def theory_of_threshold(scenario: Scenario) -> Theory | None:
    """A theory that knows how near the threshold is, even if its metrics do not hold."""
    for theory in THEORIES:
        if {refusal.setting for refusal in theory.objections(scenario)} <= theory.leaves_threshold:
            return theory
    return None


def why_undefined(scenario: Scenario) -> str:
    """Why the members have no unique minimiser, if a theory knows that they have none."""
    theory = theory_of_threshold(scenario)
    return theory.why_undefined(scenario) if theory else ""


def limit_of(scenario: Scenario) -> Limit:
    theory = theory_of(scenario)
    if problem := theory.why_undefined(scenario):
        raise SettingError("ridge", problem)
    return theory.limit(scenario)

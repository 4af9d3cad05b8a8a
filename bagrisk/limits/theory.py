"""The theories, and which of them covers a scenario.

To add one, write its class beside its mathematics, and list it in `THEORIES`.
"""

from bagrisk.errors import SettingError
from bagrisk.limits.columns import ColumnTheory
from bagrisk.limits.limit import Limit, Refusal, Theory
from bagrisk.limits.linear import LinearTheory
from bagrisk.limits.profiled import ProfiledTheory
from bagrisk.model.scenario import Scenario

THEORIES: list[Theory] = [LinearTheory(), ColumnTheory(), ProfiledTheory()]


def why_no_theory(scenario: Scenario) -> Refusal | None:
    """None if some theory covers the scenario; otherwise the objection of the nearest."""
    objections = min((theory.objections(scenario) for theory in THEORIES), key=_distance)
    return objections[0] if objections else None


def _distance(objections: list[Refusal]) -> tuple[int, bool]:
    """Of two theories with as many objections, the nearer is that of the scenario's own model."""
    return len(objections), any(one.setting in ("width", "profile") for one in objections)


def theory_of(scenario: Scenario) -> Theory:
    for theory in THEORIES:
        if not theory.objections(scenario):
            return theory
    refusal = why_no_theory(scenario)
    assert refusal is not None
    raise SettingError(refusal.setting, refusal.problem)


def theory_of_threshold(scenario: Scenario) -> Theory | None:
    """A theory that knows how near the threshold is, even if its metrics do not hold."""
    for theory in THEORIES:
        if all(
            refusal.setting in theory.leaves_threshold for refusal in theory.objections(scenario)
        ):
            return theory
    return None


def limit_of(scenario: Scenario) -> Limit:
    return theory_of(scenario).limit(scenario)

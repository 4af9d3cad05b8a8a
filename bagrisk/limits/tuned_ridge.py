"""The limit of ridge that is tuned by leave-one-out: that of the best penalty for `loo_error`.

The leave-one-out error of every penalty converges to its limit, and so the choice does too.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, cast

from bagrisk.limits.allowance import Allowance
from bagrisk.limits.theory import Limit, Refusal, Theory
from bagrisk.scenario import Scenario

if TYPE_CHECKING:
    from bagrisk.learners.tuned_ridge import TunedRidge

COST_OF_TUNING = 4  # over n, as a share of the test error: an empirical bound
OF_A_TABLE = (
    "ridge: loo has no theory on a table, where its penalty varies from one replicate to the "
    "next; ridge: best has one"
)


class TunedRidgeTheory(Theory[Scenario]):
    """It hands every question to the theory that covers the same scenario at a fixed penalty."""

    name = "ridge: loo"
    requires = speaks_for = ("tuning",)

    def unknown_settings(self, scenario: Scenario) -> list[str]:
        if "tuning" not in scenario.learner.departures():
            return ["tuning"]
        if not scenario.population.has_truth:
            return []
        return _theory(scenario).unknown_settings(_fixed(scenario))

    def objections(self, scenario: Any) -> list[Refusal]:
        if "tuning" not in scenario.learner.departures():
            return super().objections(scenario)
        if not scenario.population.has_truth:
            return [Refusal("ridge", OF_A_TABLE)]
        if not scenario.population.has_numbers:
            return [Refusal("ridge", "ridge: loo has no theory for labels")]
        return _theory(scenario).objections(_fixed(scenario))

    def limit(self, scenario: Scenario) -> Limit:
        return self.sharper_limit(scenario, {})

    def sharper_limit(self, scenario: Scenario, accuracy: Mapping[str, float]) -> Limit:
        return _theory(scenario).sharper_limit(_at_best(scenario), accuracy)

    def why_withheld(self, scenario: Scenario) -> str:
        if scenario.population.noise_variance == math.inf:
            return "ridge: loo has no limit under noise of infinite variance"
        return _theory(scenario).why_withheld(_fixed(scenario))

    def allowance(self, scenario: Scenario, limit: Limit) -> Allowance:
        """The penalty scatters about the best one, which adds to the risk a term in 1/n."""
        usual = _theory(scenario).allowance(_at_best(scenario), limit)
        error, risk = (limit.metrics.get(name, 0.0) for name in ("test_error", "risk"))
        tuning = COST_OF_TUNING * error / (scenario.population.n * max(risk, error / 100) or 1.0)
        cause = "the tuned penalty scatters" if tuning > usual.share else usual.cause
        return usual._replace(share=usual.share + tuning, cause=cause)

    def known_gap(self, scenario: Scenario) -> float:
        return _theory(scenario).known_gap(_fixed(scenario))

    def is_slow(self, scenario: Scenario) -> bool:
        return True

    def why_too_large(self, scenario: Scenario, memory_bytes: float) -> Refusal | None:
        if not scenario.population.has_truth:
            return None
        return _theory(scenario).why_too_large(_fixed(scenario), memory_bytes)


def _fixed(scenario: Scenario) -> Scenario:
    """Return the scenario with some fixed penalty in place of the tuned one."""
    return replace(scenario, learner=cast("TunedRidge", scenario.learner).at(1.0))


def _theory(scenario: Scenario) -> Theory[Any]:
    from bagrisk.limits.theories import nearest_theory  # that module lists this one

    return nearest_theory(_fixed(scenario))


@lru_cache(maxsize=256)
def _at_best(scenario: Scenario) -> Scenario:
    from bagrisk.limits.optimum import tuned  # it imports the list of theories

    return tuned(_fixed(scenario), ["ridge"], metric="loo_error")

"""The limit of ridge that is tuned by leave-one-out: that of the best penalty for `loo_error`.

The leave-one-out error of every penalty converges to its limit, and so the choice does too.
"""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, cast

from bagrisk.core.reasons import Refusal
from bagrisk.limits.allowance import Allowance
from bagrisk.limits.limit import Limit
from bagrisk.limits.optimum import tuned
from bagrisk.limits.reduction import Reduction
from bagrisk.limits.theories import sharper_limit
from bagrisk.scenario import Scenario

if TYPE_CHECKING:
    from bagrisk.learners.tuned_ridge import TunedRidge

COST_OF_TUNING = 4  # over n, as a share of the test error: an empirical bound
OF_A_TABLE = (
    "ridge: loo has no theory on a table, where its penalty varies from one replicate to the "
    "next; ridge: best has one"
)


class TunedRidgeTheory(Reduction[Scenario]):
    """The theory of `ridge: loo`, where each fit chooses its penalty by leave-one-out.

    Its limit is that of the fixed penalty at which the limit of `loo_error` is least.
    """

    name = "ridge: loo"
    requires = trigger_settings = ("tuning",)

    def reduced(self, scenario: Scenario) -> Scenario:
        return replace(scenario, learner=cast("TunedRidge", scenario.learner).at(1.0))

    def unknown_settings(self, scenario: Scenario) -> list[str]:
        if "tuning" not in scenario.non_default_settings:
            return ["tuning"]
        if not scenario.population.has_truth:
            return []
        return self.inner(scenario).unknown_settings(self.reduced(scenario))

    def objections(self, scenario: Any) -> list[Refusal]:
        if "tuning" not in scenario.non_default_settings:
            return super().objections(scenario)
        if not scenario.population.has_truth:
            return [Refusal("ridge", OF_A_TABLE)]
        if not scenario.population.has_numbers:
            return [Refusal("ridge", "ridge: loo has no theory for labels")]
        return self.inner(scenario).objections(self.reduced(scenario))

    def sharper_limit(self, scenario: Scenario, accuracy: Mapping[str, float]) -> Limit:
        return sharper_limit(self.inner(scenario), _at_best(self.reduced(scenario)), accuracy)

    def why_withheld(self, scenario: Scenario) -> Refusal | None:
        if scenario.population.noise_variance == math.inf:
            return Refusal("ridge", "ridge: loo has no limit under noise of infinite variance")
        return super().why_withheld(scenario)

    def allowance(self, scenario: Scenario, limit: Limit) -> Allowance:
        """Return how far a simulation's mean may lie from the limit, with the cost of tuning.

        The tuned penalty scatters about the best one, which adds to the risk a term in 1/n.
        """
        usual = self.inner(scenario).allowance(_at_best(self.reduced(scenario)), limit)
        error, risk = (limit.metrics.get(name, 0.0) for name in ("test_error", "risk"))
        tuning = COST_OF_TUNING * error / (scenario.population.n * max(risk, error / 100) or 1.0)
        cause = "the tuned penalty scatters" if tuning > usual.share else usual.cause
        return usual._replace(share=usual.share + tuning, cause=cause)

    def is_slow(self, scenario: Scenario) -> bool:
        return True

    def why_too_large(self, scenario: Scenario, memory_bytes: float) -> Refusal | None:
        has_theory = scenario.population.has_truth
        return super().why_too_large(scenario, memory_bytes) if has_theory else None


@lru_cache(maxsize=256)
def _at_best(scenario: Scenario) -> Scenario:
    return tuned(scenario, ["ridge"], metric="loo_error")

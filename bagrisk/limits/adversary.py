"""The limit of the adversarial risk, for a residual that is normal on a new row."""

import math

from bagrisk.core.reasons import Refusal
from bagrisk.limits.few_columns import FEW_COLUMNS, is_on_few_columns, signal_columns
from bagrisk.limits.limit import Limit
from bagrisk.limits.linear_model import LinearScenario

NOT_NORMAL = (
    "there is no theory of adversarial_risk for a signal on few columns with {} entries, "
    "where the residual is not normal"
)


def with_adversarial_risk(limit: Limit, scenario: LinearScenario) -> Limit:
    """Add the metric `adversarial_risk` to `limit` in place, and return the limit.

    It is risk + δ² norm2 + 2δ √(2/π) √(norm2 (σ² + risk)), where norm2 is the estimate's squared
    length. That needs a normal residual on a test row. Without one, the reason is recorded in
    `limit.withheld` instead.
    """
    risk, norm2, delta = limit.metrics["risk"], limit.metrics["norm2"], scenario.delta
    if delta == 0:
        value = risk
    elif math.inf in (risk, norm2):
        value = math.inf
    elif _residual_is_normal(scenario, risk):
        mean_residual = math.sqrt(2 / math.pi * max(scenario.population.sigma**2 + risk, 0.0))
        value = risk + delta**2 * norm2 + 2 * delta * math.sqrt(max(norm2, 0.0)) * mean_residual
    else:
        problem = NOT_NORMAL.format(scenario.population.entries)
        limit.withheld["adversarial_risk"] = Refusal("entries", problem)
        return limit
    limit.metrics["adversarial_risk"] = value
    return limit


def _residual_is_normal(scenario: LinearScenario, risk: float) -> bool:
    """Return whether the residual on a test row is near enough to a normal variable.

    The residual's excess kurtosis is proportional to (risk/(σ² + risk))², divided by the number
    of columns that the signal is in effect spread over, which `signal_columns` gives.
    """
    population = scenario.population
    if population.entries == "gaussian" or risk == 0 or not is_on_few_columns(population):
        return True
    share = risk / (scenario.population.sigma**2 + risk)
    return signal_columns(population) >= FEW_COLUMNS * share**2

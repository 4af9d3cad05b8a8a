"""`Limit`, which holds one case's limiting metrics, and the formulas that all theories share."""

import math
from dataclasses import dataclass, field, replace

from bagrisk.core.arrays import Array
from bagrisk.core.reasons import Refusal

ROUNDING = 1e-13


@dataclass(slots=True)
class Limit:
    """A scenario's limiting metrics, with measures of how quickly a simulation approaches them.

    Attributes
    ----------
    metrics : each metric's limit, by name.
    stability : the stability margin of a member paired with itself, which is 0 at the threshold.
    effective_share : E[h]²/E[h²], the share of rows that carry a member's fit.
    errors : each metric's standard error, if the limit is a mean of random terms.
    withheld : for each metric that is left out, the reason.
    refusal : the reason why all the metrics are left out, if they are.
    diagnostics : measures of whether the theory holds.
    residuals : the residuals of a table's mean fit, kept to combine draws of random features.
    """

    metrics: dict[str, float]
    stability: float = 1.0
    effective_share: float = 1.0
    errors: dict[str, float] = field(default_factory=dict)
    withheld: dict[str, Refusal] = field(default_factory=dict)
    refusal: Refusal | None = None
    diagnostics: dict[str, float] = field(default_factory=dict)
    residuals: Array | None = None


def df_and_gcv(train_error: float, df: float, slack: float) -> dict[str, float]:
    """Return the metrics `df`, the mean leverage, and `gcv` = train_error/(1 − df)².

    `slack` is 1 − df, computed without cancellation. Where it is 0, every member interpolates all
    the rows, and `gcv` is left out.
    """
    return {"df": df, "gcv": train_error / slack / slack} if slack > 0 else {"df": df}


def over_pairs(same: float, different: float, bags: float) -> float:
    """Return an ensemble's quadratic metric, as the mean over all B² pairs of its B members.

    B = `bags` pairs are a member with itself, and have the value `same`. The rest have `different`.
    """
    if bags == math.inf:
        return different
    if bags == 1 or same == math.inf:
        return same
    return different + (same - different) / bags


def times(first: float, second: float) -> float:
    """Return the product of two numbers, taking 0 · ∞ to be 0."""
    return first * second if first and second else 0.0


def quotient(numerator: float, margin: float) -> float:
    """Return `numerator`/`margin`: 0 if the numerator is 0, or else infinite if the margin is 0."""
    if numerator == 0:
        return 0.0
    return numerator / margin if margin > 0 else math.inf


def sources(independent: float, different: float, same: float) -> dict[str, float]:
    """Split the risk into `squared_bias`, `data_variance` and `member_variance`.

    Each argument is the mean product of two members' errors. `independent` is for members with a
    training set each, `different` for two that share one, and `same` for a member with itself.
    A difference of two infinite risks is left out, and one that is only rounding is 0.
    """
    independent = max(independent, 0.0)  # a solver's tolerance can leave it just below
    parts = {"squared_bias": independent}
    for name, low, high in (
        ("data_variance", independent, different),
        ("member_variance", different, same),
    ):
        if low < math.inf:
            parts[name] = high - low if high - low > ROUNDING * low else 0.0
    return parts


def without_sources(limit: Limit) -> Limit:
    """Return `limit` without the metrics `squared_bias`, `data_variance` and `member_variance`.

    Those need the covariance of two different members' errors. Use this function where that was
    not computed, as for an ensemble of one member.
    """
    names = sources(0.0, 0.0, 0.0)
    return replace(limit, metrics={k: v for k, v in limit.metrics.items() if k not in names})

"""A scenario's limit, and the arithmetic that the theories share."""

import math
from dataclasses import dataclass, field, replace

from bagrisk.core.arrays import Array
from bagrisk.core.reasons import Refusal

ROUNDING = 1e-13


@dataclass(slots=True)
class Limit:
    """The limiting metrics, and what says how quickly a simulation approaches them."""

    metrics: dict[str, float]
    stability: float = 1.0  # the margin 1 − x for a member paired with itself; 0 at the threshold
    effective_share: float = 1.0  # E[h]²/E[h²], the share of rows that carry a member's fit
    errors: dict[str, float] = field(default_factory=dict)  # if it is a mean of random terms
    withheld: dict[str, Refusal] = field(default_factory=dict)  # why each metric is left out
    refusal: Refusal | None = None  # why they all are
    diagnostics: dict[str, float] = field(default_factory=dict)  # of whether it holds
    residuals: Array | None = None  # of a table's mean fit, where draws of W must be combined


def df_and_gcv(train_error: float, df: float, slack: float) -> dict[str, float]:
    """Return `df`, and train_error/(1 − df)². `slack` is 1 − df, with all its digits.

    There is no GCV where every member interpolates all the rows.
    """
    return {"df": df, "gcv": train_error / slack / slack} if slack > 0 else {"df": df}


def over_pairs(same: float, different: float, bags: float) -> float:
    """The mean over the B² pairs of members, of which B pair a member with itself."""
    if bags == math.inf:
        return different
    if bags == 1 or same == math.inf:
        return same
    return different + (same - different) / bags


def times(first: float, second: float) -> float:
    """The product, in which 0 · ∞ is 0."""
    return first * second if first and second else 0.0


def quotient(numerator: float, margin: float) -> float:
    """numerator/margin, with its limit where the margin vanishes: 0 · ∞ is 0."""
    if numerator == 0:
        return 0.0
    return numerator / margin if margin > 0 else math.inf


def sources(independent: float, different: float, same: float) -> dict[str, float]:
    """Return the risk's sources, from the risks of three kinds of pair of members.

    Those are two members with a training set each, two that share one, and a member with itself.
    A difference of two infinite risks is left out, and one that is only rounding is 0.
    """
    parts = {"squared_bias": max(independent, 0.0)}
    for name, low, high in (
        ("data_variance", independent, different),
        ("member_variance", different, same),
    ):
        if low < math.inf:
            parts[name] = high - low if high - low > ROUNDING * low else 0.0
    return parts


def without_sources(limit: Limit) -> Limit:
    """Return the limit of a lone member, for which no pair of members has been worked out."""
    names = sources(0.0, 0.0, 0.0)
    return replace(limit, metrics={k: v for k, v in limit.metrics.items() if k not in names})

"""A scenario's limit, and how an ensemble's follows from its pairs of members."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Limit:
    """The limiting metrics, and what says how quickly a simulation approaches them."""

    metrics: dict[str, float]
    margin: float  # 1 − x for a member paired with itself; 0 at the threshold
    effective_share: float  # E[h]²/E[h²], the share of rows that carry a member's fit
    response_variance: float  # of y
    drift: dict[str, float]  # see `signal_drift`
    pooled_share: float = 1.0  # of the rows, those that inform the most isolated class


def over_pairs(same: float, different: float, bags: float) -> float:
    """The mean over the B² pairs of members, of which B pair a member with itself."""
    if bags == math.inf:
        return different
    if bags == 1 or same == math.inf:
        return same
    return different + (same - different) / bags


def quotient(numerator: float, margin: float) -> float:
    """numerator/margin, with its limit where the margin vanishes: 0 · ∞ is 0."""
    if numerator == 0:
        return 0.0
    return numerator / margin if margin > 0 else math.inf

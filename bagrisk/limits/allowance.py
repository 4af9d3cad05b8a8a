"""How far a simulation's mean may lie from its limit, only because n is finite.

That term is of order 1/n, and grows without bound towards the threshold. As a share of the limit,

    gap       = stability margin · rows   (rows = θn, the size of a bag)
    allowance = 2/gap + 2v/gap²           (v is the variance of that size, plus that of its columns)

The 2 is empirical. It decides how soon a case agrees, but never that one disagrees.
"""

import math
from typing import NamedTuple

from bagrisk.scenario import Scenario

# With a wider margin than this, a large allowance comes from small bags, not from the threshold.
NARROW_MARGIN = 0.5
LARGE_ALLOWANCE = 0.25


class Allowance(NamedTuple):
    """How far a simulation's mean may lie from its limit, only because n is finite.

    Attributes
    ----------
    share : that distance, as a share of the limit.
    cause : in words, what does the most to make the share large.
    is_near_threshold : whether nearness to the threshold alone makes a simulated mean unreliable.
    """

    share: float
    cause: str = ""
    is_near_threshold: bool = False


def usual_allowance(scenario: Scenario, stability: float, effective_share: float) -> Allowance:
    """Return how far a simulation's mean may lie from its limit at the scenario's n.

    As a share of the limit it is 2/gap + 2v/gap², where gap is the `stability` margin times a
    bag's rows, and v the variance of a bag's size. A bag has θn rows, unless its weights may be
    very uneven. Then `effective_share`, which is E[h]²/E[h²] for the leverage h, replaces θ, since
    a few heavy rows carry the fit.
    """
    ensemble, n = scenario.ensemble, scenario.population.n
    theta = effective_share if ensemble.sampling.may_be_skewed else ensemble.theta
    gap, variance = stability * theta * n, ensemble.size_variance(n, theta, scenario.population.d)
    share = 2 / gap + 2 * variance / gap / gap if gap > 0 else math.inf
    if stability < NARROW_MARGIN:
        return Allowance(share, "too near the threshold for this n", share > LARGE_ALLOWANCE)
    scarce = "heavy weights" if theta < ensemble.theta / 2 else "rows"
    return Allowance(share, f"too few {scarce} in a bag (about {theta * n:.0f})")

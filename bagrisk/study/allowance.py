"""How far a simulation's mean may lie from its limit, only because n is finite.

That term is of order 1/n, and grows without bound towards the threshold. As a share of the limit,

    gap       = margin · rows            (rows = θn, the size of a bag)
    allowance = 2/gap + 2v/gap²          (v is the variance of that size)

With a profile, n counts only the rows that inform its most isolated class.
"""

import math

from bagrisk.errors import RunError
from bagrisk.study.case import Case

LARGEST_ALLOWANCE = 0.25
# With a wider margin than this, a large allowance comes from small bags, not from the threshold.
NARROW_MARGIN = 0.5


def allowance_of(case: Case) -> float:
    """The share of the limit by which the mean may miss it at this n."""
    limit, sampling = case.limit_at_size, case.at_size.estimator.sampling
    pooled, theta = limit.pooled_share, _share_of_rows(case)
    n = pooled * case.population.n
    gap = limit.margin * theta * n
    # Even a bag of fixed size holds a random number of one class's rows.
    variance = pooled * sampling.size_variance(n, theta) + (1 - pooled) * n * theta * (1 - theta)
    return 2 / gap + 2 * variance / gap / gap if gap > 0 else math.inf


def is_near_threshold(case: Case) -> bool:
    """Whether the threshold is so near that the mean says little about the limit."""
    try:
        if case.limit_at_size is None:
            return False
        return allowance_of(case) > LARGEST_ALLOWANCE and case.limit_at_size.margin < NARROW_MARGIN
    except RunError:  # the fixed point fails to converge only at the threshold
        return True


def cause_of_allowance(case: Case) -> str:
    """In words, what does the most to make the allowance large."""
    limit, n = case.limit_at_size, case.population.n
    rows = limit.pooled_share * _share_of_rows(case) * n
    if limit.margin < NARROW_MARGIN:
        return "too near the threshold for this n"
    if limit.pooled_share < 0.5:
        return f"too few rows of one class in a bag (about {rows:.2g})"
    if _share_of_rows(case) < case.scenario.estimator.theta / 2:
        return f"too few heavy weights in a bag (about {rows:.2g})"
    return f"too few rows in a bag (about {rows:.2g})"


def _share_of_rows(case: Case) -> float:
    """θ; or, for weights that may be very uneven, the share of rows that carry the fit."""
    sampling = case.at_size.estimator.sampling
    return case.limit_at_size.effective_share if sampling.may_be_skewed else sampling.law().theta

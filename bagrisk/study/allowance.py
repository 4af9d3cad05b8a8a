"""How far a simulation's mean may lie from its limit, only because n is finite.

That term is of order 1/n, and grows without bound towards the threshold. As a share of the limit,

    gap       = margin · rows            (rows = θn, the size of a bag)
    allowance = 2/gap + 2v/gap²          (v is the variance of that size, plus that of its columns)

The 2 is empirical. It decides how soon a case agrees, but never that one disagrees.
"""

import math

from bagrisk.core.errors import RunError
from bagrisk.study.case import Case
from bagrisk.verdicts.first_look import LARGEST_TOLERANCE

# With a wider margin than this, a large allowance comes from small bags, not from the threshold.
NARROW_MARGIN = 0.5


def allowance_of(case: Case) -> float | None:
    """The share of the limit by which the mean may miss it; None if no theory can say."""
    if case.limit_at_size is None:
        return None
    gap = case.limit_at_size.margin * _share_of_rows(case) * case.population.n
    return 2 / gap + 2 * count_variance(case) / gap / gap if gap > 0 else math.inf


def count_variance(case: Case) -> float:
    """v: the variance of the number of rows in a bag, plus that of its columns."""
    variance = case.at_size.estimator.sampling.size_variance(
        case.population.n, _share_of_rows(case)
    )
    estimator = case.scenario.estimator
    if estimator.column_sampling == "bernoulli":
        variance += case.population.d * estimator.column_share * (1 - estimator.column_share)
    return variance


def is_near_threshold(case: Case) -> bool:
    """Whether the threshold is so near that the mean says little about the limit."""
    try:
        return (allowance_of(case) or 0.0) > LARGEST_TOLERANCE and _is_narrow(case)
    except RunError:  # the fixed point fails to converge only at the threshold
        return True


def cause_of_allowance(case: Case) -> str:
    """In words, what does the most to make the allowance large."""
    if _is_narrow(case):
        return "too near the threshold for this n"
    share = _share_of_rows(case)
    scarce = "heavy weights" if share < case.scenario.estimator.theta / 2 else "rows"
    return f"too few {scarce} in a bag (about {share * case.population.n:.0f})"


def _is_narrow(case: Case) -> bool:
    return case.limit_at_size is not None and case.limit_at_size.margin < NARROW_MARGIN


def _share_of_rows(case: Case) -> float:
    """θ; or, for weights that may be very uneven, the share of rows that carry the fit."""
    estimator = case.at_size.estimator
    if estimator.sampling.may_be_skewed and case.limit_at_size is not None:
        return case.limit_at_size.effective_share
    return estimator.theta

"""The verdict on one metric of one case."""

import math
from dataclasses import dataclass

from bagrisk.core.reasons import Reason

VERDICTS = AGREE, DISAGREE, INCONCLUSIVE = "agree", "disagree", "inconclusive"


@dataclass(frozen=True)
class Judgement:
    """The verdict on one metric of one case, with its evidence: one row of `comparison.csv`.

    `tolerance` bounds the distance from `theory` to the extrapolated `limit` where there is one,
    and otherwise to the `simulation`.
    """

    metric: str
    at: str
    theory: float = math.nan
    simulation: float = math.nan
    se: float = math.nan
    tolerance: float = math.nan
    verdict: str = INCONCLUSIVE
    reason: Reason | None = None
    relative_tolerance: float = math.nan
    limit: float = math.nan
    limit_se: float = math.nan
    finite_size: float = math.nan  # b, in simulation = limit + theory · b/n
    sizes: str = ""

"""Precise estimates for `simulate --within`, from simulation alone and with no theory.

Each estimates a metric's limit as n grows, or its mean at the case's own size.
"""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from bagrisk.core.reasons import Cause, Reason
from bagrisk.execution.runner import Runner
from bagrisk.study.case import Case
from bagrisk.study.comparing import REFINEMENTS, Pair
from bagrisk.study.extrapolation import limit_columns
from bagrisk.study.means import why_no_mean
from bagrisk.study.refinement import BUDGET, Refinement, refine_all
from bagrisk.study.study import Study


class SharpMeans:
    """The further simulation that `simulate --within` runs, to reach the relative error `within`.

    Each simulated case is run in rounds, for each metric that `compare` would give a verdict.
    Without `within` there is nothing to run.
    """

    def __init__(self, study: Study, runner: Runner) -> None:
        self.runner = runner
        within, budget = (study.spec.run_options[name] for name in ("within", "budget"))
        self.is_wanted = within is not None
        self.refinements: dict[Pair, Refinement] = {}
        for case in study.simulated if within else []:
            kind = REFINEMENTS[case.at]
            for metric in case.judged:
                if not _why_unrefined(case, metric):
                    refinement = kind(case, metric, within, budget or BUDGET, judges=False)
                    self.refinements[case, metric] = refinement

    def added_to(self, table: pd.DataFrame, cases: Sequence[Case]) -> pd.DataFrame:
        """Run the further simulation, and return `table` with the more precise estimates added.

        `table` must have one row for each of `cases`, in the same order.
        """
        if not self.is_wanted:
            return table
        refine_all(list(self.refinements.values()), self.runner)
        rows = table.to_dict("records")
        return pd.DataFrame([self._sharpened(*pair) for pair in zip(rows, cases, strict=True)])

    def _sharpened(self, row: dict[str, Any], case: Case) -> dict[str, Any]:
        if not case.spec.is_simulated:
            return row
        row, shortfalls = row | {"at": case.at}, []
        for metric in case.judged:
            refinement = self.refinements.get((case, metric))
            shortfalls.append(refinement.shortfall if refinement else _why_unrefined(case, metric))
            row |= limit_columns(metric) | (refinement.columns() if refinement else {})
        has_every_mean = all(not math.isnan(row.get(m, math.nan)) for m in case.simulation.metrics)
        earlier = None if has_every_mean and case.at == "size" else row["reason"]
        return row | {"reason": next(filter(None, shortfalls), earlier)}


def _why_unrefined(case: Case, metric: str) -> Reason | None:
    at_threshold = case.at == "limit" and case.theory.allowance.share == math.inf
    return why_no_mean(case, metric) or (Cause.AT_THRESHOLD() if at_threshold else None)

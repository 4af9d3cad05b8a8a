"""`simulate --within`: a sharp estimate from simulation alone, of the limit or at the size."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from bagrisk.execution.runner import Runner
from bagrisk.metrics import LIMIT_SUFFIXES
from bagrisk.study.case import Case
from bagrisk.study.comparing import AT_THRESHOLD, REFINEMENTS, Pair
from bagrisk.study.doubling import Doubling
from bagrisk.study.extrapolation import Extrapolation
from bagrisk.study.means import why_no_mean
from bagrisk.study.refinement import BUDGET, Refinement, refine_all
from bagrisk.study.study import Study


class SharpMeans:
    """A refinement for each simulated case and each metric in its `judge`, if there is `within`."""

    def __init__(self, study: Study, runner: Runner) -> None:
        self.runner = runner
        within, budget = (study.spec.run_options[name] for name in ("within", "budget"))
        self.is_wanted = within is not None
        self.refinements: dict[Pair, Refinement] = {}
        for case in study.simulated if within else []:
            kind = REFINEMENTS[case.at]
            for metric in case.judged:
                if not _why_none(case, metric):
                    refinement = kind(case, metric, within, budget or BUDGET, judges=False)
                    self.refinements[case, metric] = refinement

    def added_to(self, table: pd.DataFrame, cases: Sequence[Case]) -> pd.DataFrame:
        """Run the refinements, and put their results in a table that has a row for each case."""
        if not self.is_wanted:
            return table
        refine_all(list(self.refinements.values()), self.runner)
        rows = table.to_dict("records")
        return pd.DataFrame([self._sharpened(*pair) for pair in zip(rows, cases, strict=True)])

    def _sharpened(self, row: dict[str, Any], case: Case) -> dict[str, Any]:
        if not case.is_simulated:
            return row
        row, shortfalls = row | {"at": case.at}, []
        for metric in case.judged:
            refinement = self.refinements.get((case, metric))
            shortfalls.append(refinement.shortfall if refinement else _why_none(case, metric))
            names = [metric + suffix for suffix in LIMIT_SUFFIXES]
            row |= dict(zip(names, _limit(refinement), strict=True))
            if isinstance(refinement, Doubling) and refinement.measured:
                row |= _at_size(refinement, refinement.measured)
        has_every_mean = all(not math.isnan(row.get(m, math.nan)) for m in case.measured_metrics)
        earlier = "" if has_every_mean and case.at == "size" else row["reason"]
        return row | {"reason": next(filter(None, shortfalls), earlier)}


def _why_none(case: Case, metric: str) -> str:
    at_threshold = case.at == "limit" and case.allowance.share == math.inf
    return why_no_mean(case, metric) or (AT_THRESHOLD if at_threshold else "")


def _limit(refinement: Refinement | None) -> list[Any]:
    """The value for each of the `LIMIT_SUFFIXES`."""
    if not isinstance(refinement, Extrapolation) or (line := refinement.line) is None:
        return [math.nan, math.nan, math.nan, ""]
    slope = line.slope / line.intercept if abs(line.intercept) > 1e-6 else math.nan
    limit, error = line.intercept * refinement.unit, line.limit_se * refinement.unit
    return [limit, error, slope, " ".join(map(str, line.sizes))]


def _at_size(doubling: Doubling, measured: dict[str, Any]) -> dict[str, Any]:
    """The metric's mean and error from all the replicates that it took, and their number."""
    estimate, metric = doubling.estimate(measured), doubling.metric
    reps = len(next(iter(measured.values())))
    return {metric: estimate.mean, f"{metric}_se": estimate.error, f"{metric}_reps": reps}

"""`simulate --within`: the limit itself, from simulation alone."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd

from bagrisk.execution.runner import Runner
from bagrisk.study.allowance import allowance_of
from bagrisk.study.case import Case
from bagrisk.study.comparing import AT_THRESHOLD, BUDGET, Pair
from bagrisk.study.estimates import why_tails_are_too_heavy
from bagrisk.study.ladder import Ladder, climb_all
from bagrisk.study.study import Study


class LimitEstimates:
    """A ladder for each simulated case and each metric in its `judge`; none without `within`."""

    def __init__(self, study: Study, runner: Runner) -> None:
        self.runner = runner
        within, budget = (study.spec.run_options[name] for name in ("within", "budget"))
        self.is_wanted = within is not None
        cases = study.simulated if within else []
        self.ladders: dict[Pair, Ladder] = {
            (case, metric): Ladder(
                case, metric, None, within=within, budget=budget or BUDGET, comparisons=1
            )
            for case in cases
            for metric in case.spec.judge
            if allowance_of(case) != math.inf and not why_tails_are_too_heavy(case, metric)
        }

    def added_to(self, table: pd.DataFrame, cases: Sequence[Case]) -> pd.DataFrame:
        """Climb the ladders, and add their results to a table that has a row for each case."""
        if not self.is_wanted:
            return table
        climb_all(list(self.ladders.values()), self.runner)
        found = pd.DataFrame([self._results(case) for case in cases])
        reasons = found.pop("reason")
        table = table.assign(reason=reasons.where(reasons != "", table["reason"]))
        return pd.concat([table, found], axis=1)

    def _results(self, case: Case) -> dict[str, Any]:
        results: dict[str, Any] = {"reason": ""}
        for metric in case.spec.judge if case.is_simulated else ():
            ladder = self.ladders.get((case, metric))
            obstacle = why_tails_are_too_heavy(case, metric) or AT_THRESHOLD
            shortfall = obstacle if ladder is None else ladder.result.shortfall
            results["reason"] = results["reason"] or shortfall
            names = [f"{metric}_{name}" for name in ("limit", "limit_se", "finite_size", "sizes")]
            values: list[Any] = [math.nan, math.nan, math.nan, ""]
            if ladder and (line := ladder.result.line) and not line.is_too_curved(ladder.within):
                slope = line.slope / line.intercept if abs(line.intercept) > 1e-6 else math.nan
                limit, error = line.intercept * ladder.unit, line.limit_se * ladder.unit
                values = [limit, error, slope, " ".join(map(str, line.sizes))]
            results |= dict(zip(names, values, strict=True))
        return results

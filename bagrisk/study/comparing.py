"""Comparing simulation with theory, to give a verdict for each case and metric.

A *first look* judges the case's own replicates, with an allowance for finite n. A *refinement*
simulates further replicates, or larger sizes, until the verdict is certain.
"""

import math
from dataclasses import replace
from typing import Any

import pandas as pd

from bagrisk.core.reasons import Cause, Reason
from bagrisk.execution.runner import Runner
from bagrisk.study import result_tables as tables
from bagrisk.study.case import Case
from bagrisk.study.doubling import Doubling
from bagrisk.study.extrapolation import Extrapolation
from bagrisk.study.means import estimate_of, why_events_are_too_rare, why_no_mean
from bagrisk.study.measuring import Measurements
from bagrisk.study.refinement import BUDGET, Refinement, refine_all
from bagrisk.study.study import Study
from bagrisk.verdicts.first_look import LARGEST_TOLERANCE, FirstLook, rounded_up
from bagrisk.verdicts.judgement import AGREE, Judgement

WITHOUT_ALLOWANCE = 0.05  # the `within` of a case that can have no first look
# A case that fails the first look is resolved to half of its difference, within these bounds.
SECOND_LOOK_WITHIN = (0.02, 0.1)
SECOND_LOOK_BUDGET = 30.0  # seconds of one core

REFINEMENTS: dict[str, type[Refinement]] = {"size": Doubling, "limit": Extrapolation}
Pair = tuple[Case, str]


class Comparison:
    """The comparison of simulation with theory for each judged metric of a study's cases.

    Constructing a comparison only plans the work. `table` runs it and gives the verdicts.
    """

    def __init__(self, study: Study, runner: Runner) -> None:
        self.pairs, self.runner = study.comparisons(), runner
        self._within, self._budget = (study.spec.run_options[k] for k in ("within", "budget"))
        self.refinements: dict[Pair, Refinement] = {}
        self._second_looks: set[Pair] = set()
        for case, metric in self.pairs:
            if (self._within or not _has_first_look(case)) and not _why_not_judged(case, metric):
                self._refine(case, metric, self._within or WITHOUT_ALLOWANCE, BUDGET)

    @property
    def first_looks(self) -> list[Case]:
        """The cases to simulate at their own n and `reps`, for a quick first verdict.

        There are none if the run sets the relative error `within`. Every verdict then comes from
        a longer simulation, which goes on until that error is resolved.
        """
        return [] if self._within else list(dict.fromkeys(case for case, _ in self.pairs))

    def table(self, measured: Measurements) -> pd.DataFrame:
        """Return the table of verdicts, with a row for each case and judged metric.

        `measured` has the replicates of the `first_looks`. Where they do not settle a verdict,
        more replicates or larger sizes are simulated here.
        """
        judged = {pair: self._first_look(*pair, measured) for pair in self.pairs}
        refine_all(list(self.refinements.values()), self.runner)
        for pair, refinement in self.refinements.items():
            shortfall = refinement.shortfall
            reason = Cause.SECOND_LOOK(shortfall) if pair in self._second_looks else shortfall
            theory = refinement.case.claim.at_size[refinement.metric]
            first = replace(judged[pair], theory=theory, reason=reason)
            judged[pair] = refinement.judgement(first, has_first_look=not self._within)
        return tables.results_table(
            [(case, _row(case, each)) for (case, _), each in judged.items()]
        )

    def _refine(self, case: Case, metric: str, within: float, budget: float) -> None:
        self.refinements[case, metric] = REFINEMENTS[case.at](
            case, metric, within, self._budget or budget, judges=True, comparisons=len(self.pairs)
        )

    def _first_look(self, case: Case, metric: str, measured: Measurements) -> Judgement:
        """Return the verdict on one metric, with its evidence, from the case's own replicates.

        If the mean lies further from the limit than the tolerance, the verdict stays
        `inconclusive`, and further simulation is queued to settle it.
        """
        found = Judgement(metric, case.at, case.claim.at_size.get(metric, math.nan))
        estimate = estimate_of(case, metric, measured.get(case, {}))
        found = replace(found, simulation=estimate.mean, se=estimate.error)
        if (case, metric) in self.refinements:
            return found
        if reason := _why_not_judged(case, metric):
            return replace(found, reason=reason)

        if metric not in measured[case]:
            return replace(found, reason=estimate.reason)
        scale, allowance = case.scale_of(metric), case.theory.allowance.share
        values = measured[case][metric]
        look = FirstLook(
            values,
            found.theory,
            scale,
            allowance,
            case.rounding,
            len(self.pairs),
            case.claim.error(metric),
        )
        found = replace(found, tolerance=look.tolerance)
        if allowance > LARGEST_TOLERANCE:
            return replace(found, reason=_advice(case, look))
        if reason := estimate.reason or why_events_are_too_rare(case, metric, values):
            return replace(found, reason=reason)
        if look.differs:
            least, most = SECOND_LOOK_WITHIN
            within = min(max(abs(found.simulation - found.theory) / scale / 2, least), most)
            self._refine(case, metric, within, SECOND_LOOK_BUDGET)
            self._second_looks.add((case, metric))
            return found
        if not look.is_sharp:
            return replace(found, reason=_advice(case, look))
        return replace(found, verdict=AGREE)


def _has_first_look(case: Case) -> bool:
    """Return whether the case can be judged at its own size, with an allowance for finite n.

    Only a limit that the built-in theory covers has an allowance. A user's formula that is meant
    for one size has none.
    """
    has_allowance = case.coverage.theory.has_allowance and not case.theory.refusal
    return has_allowance and not _is_formula_at_size(case)


def _is_formula_at_size(case: Case) -> bool:
    return case.at == "size" and case.formula is not None


def _why_not_judged(case: Case, metric: str) -> Reason | None:
    """Return the reason why no simulation could give `metric` a verdict; None if one could."""
    theory, claimed = case.theory, case.claim.at_size
    grows = case.at == "limit"
    rounds = Cause.ROUNDS_TO_THRESHOLD_AT_THIS_N() if grows else Cause.ROUNDS_TO_THRESHOLD()
    if not claimed:
        is_withheld = theory.refusal or (theory.limit_at_size and theory.limit_at_size.refusal)
        return theory.why_missing(metric) if is_withheld else rounds
    if reason := why_no_mean(case, metric):
        return reason
    if metric not in claimed:
        return theory.why_missing(metric)
    has_allowance = case.coverage.theory.has_allowance and not _is_formula_at_size(case)
    if math.isinf(claimed[metric]) or (has_allowance and theory.allowance.share == math.inf):
        return rounds if abs(theory.excess) > 1e-12 else Cause.AT_THRESHOLD()
    return None


def _row(case: Case, judgement: Judgement) -> dict[str, Any]:
    size = abs(judgement.theory)
    relative = judgement.tolerance / size if size > case.rounding else math.nan
    return vars(judgement) | {"relative_tolerance": relative}


def _advice(case: Case, look: FirstLook) -> Reason:
    """Return the reason why a first look's tolerance is too wide for a verdict.

    It names the larger cause (finite n, or Monte Carlo error), and the n or `reps` that would do.
    """
    cause = case.theory.allowance.cause
    if look.needs_more_rows and case.at == "size":  # another n would be another problem
        return Cause.NEEDS_WITHIN(cause)
    if look.needs_more_rows:
        growth = look.growth_needed()
        n = rounded_up(growth * case.population.n)
        # Very near the threshold the scatter at this n says nothing of that at a larger one.
        reps = look.reps_needed(growth) if look.allowance <= LARGEST_TOLERANCE else None
        if reps is not None and reps > len(look.values):
            return Cause.NEEDS_ROWS_AND_REPS(cause, n, reps)
        return Cause.NEEDS_ROWS(cause, n)
    if len(look.values) == 1:
        return Cause.ONE_REPLICATE()
    reps = look.reps_needed()
    return Cause.TOO_MUCH_SCATTER() if reps is None else Cause.NEEDS_REPS(reps)

"""A verdict for each case and metric: by a first look, or by simulating until one is certain."""

import math
from dataclasses import asdict, dataclass, replace

import pandas as pd

from bagrisk.execution.runner import Runner
from bagrisk.study import result_tables as tables
from bagrisk.study.case import Case
from bagrisk.study.doubling import Doubling
from bagrisk.study.extrapolation import Extrapolation
from bagrisk.study.means import (
    estimate_of,
    why_events_are_too_rare,
    why_no_mean,
)
from bagrisk.study.measuring import Measurements
from bagrisk.study.refinement import BUDGET, Refinement, refine_all
from bagrisk.study.study import Study
from bagrisk.verdicts.first_look import LARGEST_TOLERANCE, FirstLook, rounded_up

AGREE, DISAGREE, INCONCLUSIVE = "agree", "disagree", "inconclusive"
AT_THRESHOLD = "at the threshold, where no n settles it; move gamma or theta"
ROUNDS_TO_THRESHOLD = "at the threshold, or infinite, once the sizes are rounded"
WITHOUT_ALLOWANCE = 0.05  # the `within` of a case that can have no first look
# A case that fails the first look is resolved to half of its difference, within these bounds.
SECOND_LOOK_WITHIN = (0.02, 0.1)
SECOND_LOOK_BUDGET = 30.0  # seconds of one core

REFINEMENTS: dict[str, type[Refinement]] = {"size": Doubling, "limit": Extrapolation}
Pair = tuple[Case, str]


@dataclass(frozen=True)
class Judgement:
    """One row of `comparison.csv`. The tolerance applies to the `limit`, where there is one."""

    metric: str
    at: str
    theory: float = math.nan
    simulation: float = math.nan
    se: float = math.nan
    tolerance: float = math.nan
    verdict: str = INCONCLUSIVE
    reason: str = ""
    relative_tolerance: float = math.nan
    limit: float = math.nan
    limit_se: float = math.nan
    finite_size: float = math.nan  # b, in simulation = limit + theory · b/n
    sizes: str = ""


class Comparison:
    """The verdicts of a study. Making one runs nothing."""

    def __init__(self, study: Study, runner: Runner) -> None:
        self.pairs, self.runner = study.comparisons(), runner
        self._within, self._budget = (study.spec.run_options[k] for k in ("within", "budget"))
        self.refinements: dict[Pair, Refinement] = {}
        for case, metric in self.pairs:
            if (self._within or not _has_first_look(case)) and not _why_not_judged(case, metric):
                self._refine(case, metric, self._within or WITHOUT_ALLOWANCE, BUDGET)

    @property
    def first_looks(self) -> list[Case]:
        """The cases to simulate at their own size."""
        return [] if self._within else list(dict.fromkeys(case for case, _ in self.pairs))

    def table(self, measured: Measurements) -> pd.DataFrame:
        """Judge every pair, with more replicates or larger sizes where that is needed."""
        judged = {pair: self._first_look(*pair, measured) for pair in self.pairs}
        refine_all(list(self.refinements.values()), self.runner)
        for pair, refinement in self.refinements.items():
            first = replace(judged[pair], theory=refinement.case.claimed_at_size[pair[1]])
            if isinstance(refinement, Extrapolation):
                judged[pair] = self._by_limit(first, refinement)
            elif isinstance(refinement, Doubling):
                judged[pair] = _at_size(first, refinement)
        return tables.results_table(
            [(pair[0], asdict(judgement)) for pair, judgement in judged.items()]
        )

    def _refine(self, case: Case, metric: str, within: float, budget: float) -> None:
        self.refinements[case, metric] = REFINEMENTS[case.at](
            case, metric, within, self._budget or budget, judges=True, comparisons=len(self.pairs)
        )

    def _first_look(self, case: Case, metric: str, measured: Measurements) -> Judgement:
        """A case that fails it gets a refinement, and no verdict yet."""
        found = Judgement(metric, case.at, case.claimed_at_size.get(metric, math.nan))
        estimate = estimate_of(case, metric, measured.get(case, {}))
        found = replace(found, simulation=estimate.mean, se=estimate.error)
        if (case, metric) in self.refinements:
            return found
        if reason := _why_not_judged(case, metric):
            return replace(found, reason=reason)

        if metric not in measured[case]:
            return replace(found, reason=estimate.reason)
        scale, allowance = case.scale_of(metric), case.allowance.share
        values = measured[case][metric]
        look = FirstLook(
            values,
            found.theory,
            scale,
            allowance,
            case.rounding,
            len(self.pairs),
            case.claim_error(metric),
        )
        found = _with_tolerance(case, found, look.tolerance)
        if allowance > LARGEST_TOLERANCE:
            return replace(found, reason=_advice(case, look))
        if reason := estimate.reason or why_events_are_too_rare(case, metric, values):
            return replace(found, reason=reason)
        if look.differs:
            least, most = SECOND_LOOK_WITHIN
            within = min(max(abs(found.simulation - found.theory) / scale / 2, least), most)
            self._refine(case, metric, within, SECOND_LOOK_BUDGET)
            return replace(found, reason="it fails the first look, and ")
        if not look.is_sharp:
            return replace(found, reason=_advice(case, look))
        return replace(found, verdict=AGREE)

    def _by_limit(self, first: Judgement, extrapolation: Extrapolation) -> Judgement:
        case, line, shortfall = extrapolation.case, extrapolation.line, extrapolation.shortfall
        found = replace(first, reason=first.reason + shortfall)
        if line is None:
            return found
        scale = case.scale_of(first.metric)
        tolerance = line.tolerance(extrapolation.within, len(self.pairs))
        found = replace(
            _with_tolerance(case, found, tolerance * scale),
            limit=first.theory + (line.intercept - 1) * scale,
            limit_se=line.limit_se * scale,
            finite_size=line.slope,
            sizes=" ".join(map(str, line.sizes)),
        )
        if self._within:  # the case's own size was not simulated
            mean, error = first.theory + (line.means[-1] - 1) * scale, line.errors[-1] * scale
            found = replace(found, simulation=mean, se=error)
        # A line that bends proves nothing, unless its own slope is small beside the difference.
        difference = abs(line.intercept - 1)
        is_bent = line.is_too_curved(extrapolation.within)
        doubt = abs(line.slope) / line.sizes[-1] if is_bent else 0.0
        if difference > tolerance + doubt:
            off = f"{found.limit:.4g}, against {first.theory:.4g}"
            return replace(found, verdict=DISAGREE, reason=f"the simulation's limit is {off}")
        return found if shortfall else replace(found, verdict=AGREE, reason="")


def _at_size(first: Judgement, doubling: Doubling) -> Judgement:
    case, gap, within = doubling.case, doubling.gap, doubling.within
    found = replace(first, reason=first.reason + doubling.shortfall)
    if gap is None or doubling.measured is None:
        return found
    estimate, scale = doubling.estimate(doubling.measured), case.scale_of(first.metric)
    found = replace(found, simulation=estimate.mean, se=estimate.error)
    if gap.is_within(within):
        return replace(_with_tolerance(case, found, within * scale), verdict=AGREE, reason="")
    found = _with_tolerance(case, found, gap.tolerance(within) * scale)
    if not gap.is_settled(within):
        return found
    off = f"{found.simulation:.4g}, against {found.theory:.4g}"
    reason = f"at n = {case.population.n:,} the simulation is {off}"
    return replace(found, verdict=DISAGREE, reason=reason)


def _has_first_look(case: Case) -> bool:
    """The allowance is for a limit that our own theory covers. A formula for one size gets none."""
    has_allowance = case.nearest_theory.has_allowance and not case.why_no_limit
    return has_allowance and not _is_formula_at_size(case)


def _is_formula_at_size(case: Case) -> bool:
    return case.at == "size" and case.settings["formula"] is not None


def _why_not_judged(case: Case, metric: str) -> str:
    rounds = ROUNDS_TO_THRESHOLD + ("; raise n" if case.at == "limit" else "")
    if not case.claimed_at_size:
        is_withheld = case.why_no_limit or (case.limit_at_size and case.limit_at_size.reason)
        return case.why_not_claimed(metric) if is_withheld else rounds
    if reason := why_no_mean(case, metric):
        return reason
    if metric not in case.claimed_at_size:
        return case.why_not_claimed(metric)
    has_allowance = case.nearest_theory.has_allowance and not _is_formula_at_size(case)
    is_at_threshold = has_allowance and case.allowance.share == math.inf
    if math.isinf(case.claimed_at_size[metric]) or is_at_threshold:
        return rounds if abs(case.excess) > 1e-12 else AT_THRESHOLD
    return ""


def _with_tolerance(case: Case, found: Judgement, tolerance: float) -> Judgement:
    is_zero = abs(found.theory) <= case.rounding
    relative = math.nan if is_zero else tolerance / abs(found.theory)
    return replace(found, tolerance=tolerance, relative_tolerance=relative)


def _advice(case: Case, look: FirstLook) -> str:
    """The larger cause of too wide a tolerance, and the n or reps that would settle it."""
    if look.needs_more_rows and case.at == "size":  # another n would be another problem
        return f"{case.allowance.cause}; give within, to measure the gap at this size"
    if look.needs_more_rows:
        growth = look.growth_needed()
        remedy = f"n = {rounded_up(growth * case.population.n)}"
        # Very near the threshold the scatter at this n says nothing of that at a larger one.
        reps = look.reps_needed(growth) if look.allowance <= LARGEST_TOLERANCE else None
        if reps is not None and reps > len(look.values):
            remedy += f" and reps = {reps}"
        return f"{case.allowance.cause}; about {remedy} would settle it"
    if len(look.values) == 1:
        return "too few replicates; one has no standard error, so raise reps"
    if (reps := look.reps_needed()) is None:
        return "the limit is too small against the scatter for any reps to settle it"
    return f"too few replicates; about reps = {reps} would settle it"

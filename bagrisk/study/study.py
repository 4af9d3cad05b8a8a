"""A spec with its cases resolved, and the parts of it that each command needs."""

import hashlib
import math
from collections import Counter
from dataclasses import replace
from typing import cast

from bagrisk.core.errors import InputError
from bagrisk.core.threads import no_cycle_collection
from bagrisk.ensembles.samplings import SAMPLINGS
from bagrisk.limits.linear import LinearTheory
from bagrisk.limits.linear_model import LinearScenario
from bagrisk.limits.negative_ridge import best_negative_ridge
from bagrisk.limits.tunable import LEAST_RATIO
from bagrisk.metrics import METRICS, metrics_of
from bagrisk.spec.cases import expand
from bagrisk.spec.document import Spec
from bagrisk.spec.levels import values_in
from bagrisk.spec.settings import KEYS, OPTIONS
from bagrisk.spec.values import BEST
from bagrisk.study.case import Case
from bagrisk.study.default_curves import with_default_sizes
from bagrisk.study.inputs import Inputs

MOST_NOTES = 6  # of one kind


class Study:
    """A spec expanded into its cases, from which each command takes what it needs.

    Constructing a study reads every file that the spec names, and checks every case.
    """

    @no_cycle_collection()
    def __init__(self, spec: Spec, inputs: Inputs | None = None) -> None:
        self.inputs = inputs or Inputs(has_flexible_learner=_has_flexible_learner(spec))
        self.spec = spec = with_default_sizes(spec, self.inputs)
        self.cases = [Case(case, self.inputs) for case in expand(spec)]
        for case in self.cases:
            if case.spec.at == "limit" and not case.population.growth.is_possible:
                raise case.spec.place_of("at").error(
                    "a table, or a shift beside a file, has one size and no limit; give size"
                )
            lacking = [metric for metric in case.judged if not _may_have(case, metric)]
            if lacking:
                raise case.spec.place_of("judge").error(
                    f"for this case there is no {lacking[0]}; "
                    f"give any of {', '.join(case.simulation.metrics)}"
                )
        if not (self.measured or any(case.has_limits for case in self.cases)):
            self.require_theory()

    @property
    def simulated(self) -> list[Case]:
        return [case for case in self.cases if case.spec.is_simulated]

    @property
    def measured(self) -> list[Case]:
        """The cases that are simulated or timed."""
        return [case for case in self.cases if case.spec.simulate]

    @property
    def timed(self) -> list[Case]:
        return [case for case in self.measured if case.spec.timed]

    def comparisons(self) -> list[tuple[Case, str]]:
        """Return a (case, metric) pair for each verdict that the study is to give.

        Raise an `InputError` if a simulated case has no theory or formula to be judged against.
        """
        pairs = []
        for case in self.simulated:
            _require_theory(case)
            formula = case.settings["formula"]
            for metric in case.judged:
                if formula and metric not in case.claim.at_size:
                    given = ", ".join(case.claim.at_size) or "nothing"
                    raise formula.error(f"it gives {given}, and judge asks for {metric}")
                if not formula and metric not in METRICS:
                    raise case.spec.place_of("judge").error(
                        f"{metric} can be judged only against a formula that returns it"
                    )
                if not _is_undefined(case, metric):
                    pairs.append((case, metric))
        return pairs

    def require_theory(self) -> None:
        """Raise an `InputError` unless a built-in theory or a user's formula covers every case.

        It is also raised if, in every case, the members' loss has no unique minimiser.
        """
        for case in self.cases:
            _require_theory(case)
        first = self.cases[0]
        is_undefined = all(case.theory.why_undefined and not case.formula for case in self.cases)
        if is_undefined and (refusal := first.theory.why_undefined):
            raise first.spec.place_of(refusal.setting).error(refusal.problem)

    def nothing_to(self, command: str) -> InputError:
        """Return the error that says that no case gives the named command anything to do."""
        return replace(self.spec.place, line=None).error(
            f"there is nothing to {command}: every case has simulate: false, is timed, "
            "or lacks the metrics in judge; use theory or plot"
        )

    def notes(self) -> list[str]:
        """Return the notes to print beside the results, on tuning and on missing theory."""
        return self._boundary_notes() + self._negative_notes() + self._theory_notes()

    def _negative_notes(self) -> list[str]:
        """Return a note for the user if a negative ridge penalty would beat a tuned one.

        `ridge: best` searches only penalties of 0 and above. The list is empty unless some case
        chose 0, and would have a lower error below 0.
        """
        gains = []
        for case in (case for case in self.cases if "ridge" in case.tuned and not case.formula):
            if isinstance(case.coverage.theory, LinearTheory) and case.value_used("ridge") == 0:
                metric = case.settings["minimize"] or case.main_metric
                if found := best_negative_ridge(cast(LinearScenario, case.scenario), metric):
                    gains.append((found[1] / case.theory.metrics[metric], found[0], metric, case))
        if not gains:
            return []
        ratio, ridge, metric, case = min(gains, key=lambda gain: gain[0])
        where = f", at {case.spec.name()}" if len(self.cases) > 1 else ""
        return [
            f"In {len(gains)} case(s) a negative ridge beats the best, which stays at 0 or above. "
            f"The most that it gains is {1 - ratio:.2%} of the {metric}, "
            f"with ridge: {ridge:.4g}{where}."
        ]

    def _theory_notes(self) -> list[str]:
        """Return a note for each reason why some cases have no theory, with their count."""
        # No one expects our theory to cover their own member.
        cases = [case for case in self.cases if not case.settings["member"]]
        cases = [case for case in cases if case.settings["equivalent"] != "none"]
        reasons = Counter(why.problem for case in cases if (why := case.theory.refusal))
        commonest = reasons.most_common(MOST_NOTES)
        notes = [f"No theory is given for {count} case(s): {why}." for why, count in commonest]
        if others := reasons.total() - sum(count for _, count in commonest):
            notes.append(f"For {others} more, the column reason says why there is no theory.")
        return notes

    def _boundary_notes(self) -> list[str]:
        """Return notes on the cases where a tuned setting lies at an end of its range.

        A further note counts the cases whose `best` only a simulation can choose.
        """
        notes = []
        largest = sorted({kind.largest_theta for kind in SAMPLINGS.values()})
        for name, ends in {
            "theta": (LEAST_RATIO, *largest),
            "ridge": (0.0, math.inf),
            "lasso": (0.0, math.inf),
            "column_share": (LEAST_RATIO, 1.0),
        }.items():
            found = [case.value_used(name) for case in self.cases if case.settings[name] == BEST]
            notes += [
                f"The best {name} is at the boundary, {end:.10g}, in {found.count(end)} case(s)."
                for end in ends
                if end in found
            ]
        if waiting := sum(case.awaits_choice for case in self.cases):
            notes.append(
                f"In {waiting} case(s) only a simulation can choose best; use simulate or plot."
            )
        return notes

    def identity(self) -> str:
        """Return a hash of the spec and of its files' contents, which identifies the experiment.

        The hash leaves out default values and the version, so upgrading bagrisk keeps it.
        """
        spec = self.spec
        effort = [spec.run_options[name] for name in ("within", "budget")]
        looks = [(panel.kind, panel.given()) for panel in spec.panels], spec.figure.given()
        digest = hashlib.sha256(repr((spec.title, looks, effort, self.inputs.digests())).encode())
        for case in self.cases:
            values = {**case.settings, **{name: getattr(case.spec, name) for name in OPTIONS}}
            given = {k: v for k, v in values.items() if v not in (None, (), KEYS[k].default)}
            digest.update(repr(given).encode())
        return digest.hexdigest()[:16]


def _may_have(case: Case, metric: str) -> bool:
    """Return whether the case has `metric`, or might at another value of a setting being tuned.

    The result is always True for a case that is not simulated.
    """
    if metric == case.main_metric or not case.spec.is_simulated:
        return True
    return metric in metrics_of(case.untuned) or metric in case.simulation.metrics


def _is_undefined(case: Case, metric: str) -> bool:
    """Return whether `metric` would divide by 0 in the case.

    GCV divides by 1 − df, where df is the degrees of freedom per row. The rescaled training error
    divides by 1 − θ, where θ is the share of rows in a bag.
    """
    if metric == "gcv":
        return "df" in case.theory.metrics and "gcv" not in case.theory.metrics
    return metric == "rescaled_train_error" and case.scenario.ensemble.theta == 1


def _require_theory(case: Case) -> None:
    if (refusal := case.coverage.refusal) and not case.formula:
        remedy = "it can still be simulated: use simulate, or plot with simulate: true"
        if case.tuned and case.population.has_truth:
            remedy = "it can still be simulated, with a number in place of best"
        raise case.spec.place_of(refusal.setting).error(f"{refusal.problem}; {remedy}")


def _has_flexible_learner(spec: Spec) -> bool:
    """Return whether some case of the spec uses a kernel, random features or a `member`."""
    return any(
        value != KEYS[name].default
        for level in spec.levels
        for name in ("kernel", "member", "width", "m")
        for value in values_in(level, name)
    )

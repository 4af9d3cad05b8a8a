"""Claims: the values that the built-in theory, or a user's formula, predicts for a case."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from bagrisk.core.errors import RunError, SettingError
from bagrisk.core.reasons import Cause, Reason, Refusal
from bagrisk.limits import theories
from bagrisk.limits.allowance import Allowance
from bagrisk.limits.limit import Limit
from bagrisk.limits.sampling_check import why_sampling_has_no_theory
from bagrisk.limits.theory import Guarded, Theory, Vectorised
from bagrisk.metrics import SOURCES, metrics_of
from bagrisk.scenario import Scenario
from bagrisk.spec.cases import CaseSpec
from bagrisk.spec.values import BEST
from bagrisk.study.formula import Formula


class Coverage:
    """The theory that covers a case, or the reason why none does.

    This is known before any setting that is `best` has been tuned.

    Attributes
    ----------
    obstacle : why no theory can even be tried: it would not fit in memory, or the sampling of
        rows has no theory. None if there is no such obstacle.
    refusal : why no theory covers this kind of case; None if one does.
    why_no_limit : the `refusal`, or else why the theory would mislead at the case's size.
    """

    def __init__(self, spec: CaseSpec, scenario: Scenario, memory_bytes: float) -> None:
        self.spec, self.scenario = spec, scenario
        with spec.errors_in_place():
            too_large = theories.why_too_large(scenario, memory_bytes)
            self.obstacle = self.refusal = too_large or why_sampling_has_no_theory(scenario)
            if not self.obstacle:
                self.theory, objections = theories.find_theory(scenario)
                self.refusal = objections[0] if objections else None
            self.why_no_limit = self.refusal or self.theory.why_withheld(scenario)

    @cached_property
    def theory(self) -> Theory[Any]:
        """The theory that covers the case; or, if none does, the one that comes nearest to it."""
        with self.spec.errors_in_place():
            return theories.nearest_theory(self.scenario)


@dataclass
class TheoryClaim:
    """The limits that the built-in theory gives for a scenario, each computed on first use.

    Attributes
    ----------
    coverage : the theory that covers the case, or the reason why none does.
    scenario : the scenario whose limits are claimed.
    accuracy : for some metrics, the relative standard error that `at_size` must reach, where
        the theory is itself a mean of random terms.
    names : the metrics that have a column in the theory's table.
    """

    coverage: Coverage
    scenario: Scenario
    accuracy: Mapping[str, float]

    def __post_init__(self) -> None:
        self.names = () if self.coverage.refusal else metrics_of(self.scenario)

    @cached_property
    def limit(self) -> Limit:
        """The theory's limit at the unrounded settings, or its refusal to give one."""
        with self.coverage.spec.errors_in_place():
            refusal = self.coverage.why_no_limit or why_sampling_has_no_theory(self.scenario)
            if refusal := refusal or self.why_undefined:
                return Limit({}, refusal=refusal)
            return self._solved(theories.limit_of, self.scenario)

    @property
    def refusal(self) -> Refusal | None:
        """The reason why the theory gives no limit for the scenario; None if it gives one."""
        return self.limit.refusal

    @property
    def metrics(self) -> dict[str, float]:
        """The limit of each metric, by name, at the settings as given, with no rounding."""
        return self.limit.metrics

    @property
    def whole_limit(self) -> Limit:
        """The scenario's limit, with the sources of the risk (squared bias and variances) added.

        Finding the sources may take a second solution of the theory's equations.
        """
        return theories.with_sources(self.limit, self.scenario, theories.limit_of)

    @cached_property
    def limit_at_size(self) -> Limit | None:
        """The limit at the simulated size, where d and the bag size are rounded to integers.

        It is None if no theory locates the interpolation threshold, or the fit is undefined.
        Its stability margin is valid even where the theory does not cover the metrics.
        """
        if (theory := self._theory_of_threshold) is None:
            return None
        with self.coverage.spec.errors_in_place():
            if theory.why_undefined(self._rounded):
                return None
            solve = partial(theories.sharper_limit, theory, accuracy=self.accuracy)
            return self._solved(solve, self._rounded)

    @property
    def at_size(self) -> dict[str, float]:
        """The claimed metrics at the simulated size, where d and the bag size are integers."""
        return {} if self.refusal or not self.limit_at_size else self.limit_at_size.metrics

    def error(self, metric: str) -> float:
        """Return the standard error of the theory's own value of `metric` at the simulated size.

        It is 0 unless the theory is a mean of random terms.
        """
        return self.limit_at_size.errors.get(metric, 0.0) if self.limit_at_size else 0.0

    def why_missing(self, metric: str) -> Reason:
        """Return the reason why the theory has no value of `metric` at the simulated size."""
        limit = self.limit_at_size or Limit({})
        refusal = self.refusal or limit.refusal or limit.withheld.get(metric)
        return refusal.reason if refusal else Cause.NOT_IN_THEORY(metric)

    @cached_property
    def why_undefined(self) -> Refusal | None:
        """The reason why the members' loss has no unique minimiser; None if it has one."""
        theory = self._theory_of_threshold
        with self.coverage.spec.errors_in_place():
            refusal = theory.why_undefined(self.scenario) if theory else None
        if refusal and BEST in self.coverage.spec.settings.values():
            problem = f"best found no value with a fit; at the end of its range, {refusal.problem}"
            return replace(refusal, problem=problem)
        return refusal

    @property
    def diagnostics(self) -> dict[str, float]:
        """The numbers, by name, that show whether the theory's assumptions hold for the case.

        They are reported even where those assumptions fail, and the limit is withheld.
        """
        if self.coverage.refusal or not isinstance(theory := self.coverage.theory, Guarded):
            return self.limit.diagnostics
        with self.coverage.spec.errors_in_place():
            return self.limit.diagnostics | theory.diagnostics_of_data(self.scenario)

    @cached_property
    def allowance(self) -> Allowance:
        """How far a simulated mean at the case's n may lie from the limit; 0 if that is unknown."""
        if self._theory_of_threshold is None or self.limit_at_size is None:
            return Allowance(0.0)
        return self._theory_of_threshold.allowance(self._rounded, self.limit_at_size)

    @property
    def is_near_threshold(self) -> bool:
        """Whether the case is too near the interpolation threshold for a simulation to be reliable.

        A simulated mean then says little about the limit. False for a case that is not simulated.
        """
        if not self.coverage.spec.is_simulated or (theory := self._theory_of_threshold) is None:
            return False
        return theory.is_near_threshold(self._rounded, lambda: self.limit_at_size)

    @property
    def excess(self) -> float:
        """The share of rows θ at the interpolation threshold, minus the case's own θ.

        It is positive where members interpolate their rows, and NaN if the threshold is unknown.
        """
        theory = self._theory_of_threshold
        with self.coverage.spec.errors_in_place():
            threshold = theory.threshold_theta(self.scenario) if theory else math.nan
        return threshold - self.scenario.ensemble.theta

    def with_simulated_choice(self, scenario: Scenario) -> "TheoryClaim":
        """Return a copy of this claim for `scenario`, whose settings were tuned by simulation.

        A simulation tunes the `best` settings only where the theory gives no limit. The copy
        gives none either, and keeps the theory's reason.
        """
        claim = replace(self, scenario=scenario)
        claim.limit, claim.limit_at_size = self.limit, None
        return claim

    @cached_property
    def _rounded(self) -> Scenario:
        with self.coverage.spec.errors_in_place():
            return self.scenario.at_size()

    @cached_property
    def _theory_of_threshold(self) -> Theory[Any] | None:
        with self.coverage.spec.errors_in_place():
            return None if self.coverage.obstacle else theories.theory_of_threshold(self.scenario)

    def _solved(self, solve: Callable[[Scenario], Limit], scenario: Scenario) -> Limit:
        """Return `solve(scenario)`; or, if its equations fail, an empty limit with the reason."""
        try:
            limit = solve(scenario)
            if any(metric in SOURCES for metric in self.coverage.spec.metrics):
                limit = theories.with_sources(limit, scenario, solve)
            return self.trimmed(limit)
        except RunError as error:  # only at the threshold, or beyond floating point
            return Limit({}, stability=0.0, refusal=Refusal("ridge", str(error)))

    def trimmed(self, limit: Limit) -> Limit:
        """Return a copy of the theory's `limit` without the metrics that do not apply to the case.

        The rescaled training error is added: the training error divided by (1 − θ)², if θ < 1.
        """
        outside = 1 - self.scenario.ensemble.theta
        if "member_variance" in limit.metrics and self.scenario.has_equal_members:
            limit.metrics["member_variance"] = 0.0  # and not what rounding leaves of it

        def kept(values: dict[str, float]) -> dict[str, float]:
            if "train_error" in values and outside > 0:
                values = values | {"rescaled_train_error": values["train_error"] / outside**2}
            return {name: values[name] for name in self.names if name in values}

        metrics, errors = kept(limit.metrics), limit.errors and kept(limit.errors)
        return Limit(  # quicker than `replace`, which a large grid would feel
            metrics,
            limit.stability,
            limit.effective_share,
            errors,
            limit.withheld,
            limit.refusal,
            limit.diagnostics,
        )


def solve_together(claims: Iterable[TheoryClaim]) -> None:
    """Compute in one batch the limits of the claims whose theory can solve many cases at once.

    Each limit is stored on its claim. The other claims are left to be solved on first use.
    """
    by_theory = defaultdict(list)
    for claim in claims:
        coverage = claim.coverage
        is_plain = claim.scenario is coverage.scenario and not coverage.why_no_limit
        if is_plain and "limit" not in vars(claim) and isinstance(coverage.theory, Vectorised):
            by_theory[coverage.theory].append(claim)
    for theory, own in by_theory.items():
        with suppress(SettingError):  # the case at fault then raises it, and says where it stands
            for place, limit in theory.limits([claim.scenario for claim in own]):
                own[place].limit = own[place].trimmed(limit)


@dataclass
class FormulaClaim:
    """The values of the metrics that a user's `formula` predicts for a `scenario`."""

    spec: CaseSpec
    scenario: Scenario
    formula: Formula

    @cached_property
    def metrics(self) -> dict[str, float]:
        """The formula's value of each metric, by name, at the unrounded settings."""
        with self.spec.errors_in_place():
            return self.formula(self.scenario)

    @cached_property
    def at_size(self) -> dict[str, float]:
        """The claimed metrics at the simulated size, where d and the bag size are integers."""
        with self.spec.errors_in_place():
            return self.formula(self.scenario.at_size())

    def error(self, metric: str) -> float:
        """Return the standard error of the formula's value of `metric`, which is always 0."""
        return 0.0


# What a simulation is judged against. Each has `metrics`, `at_size` and `error`.
Claim = TheoryClaim | FormulaClaim

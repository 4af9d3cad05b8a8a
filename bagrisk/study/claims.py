"""What is claimed of a case: by our theory, or by a user's formula."""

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
    """Which theory covers a case. That is known before any `best` in its scenario is tuned.

    Attributes
    ----------
    obstacle : why no theory can even be asked: it would not fit in memory, or the sampling is odd.
    refusal : why no theory covers this kind of case; None if one does.
    why_no_limit : the `refusal`, or else why the theory would mislead at this size.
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
        """The theory that covers the case, or else the nearest one."""
        with self.spec.errors_in_place():
            return theories.nearest_theory(self.scenario)


@dataclass
class TheoryClaim:
    """What our theory says of a `scenario`. Each number is worked out when it is first needed.

    `accuracy` has the shares of some metrics to which any standard error in `at_size` is cut.
    `names` are the metrics that have a column in the theory's table.
    """

    coverage: Coverage
    scenario: Scenario
    accuracy: Mapping[str, float]

    def __post_init__(self) -> None:
        self.names = () if self.coverage.refusal else metrics_of(self.scenario)

    @cached_property
    def limit(self) -> Limit:
        """The limit for the settings as they were given, or the refusal to give one."""
        with self.coverage.spec.errors_in_place():
            refusal = self.coverage.why_no_limit or why_sampling_has_no_theory(self.scenario)
            if refusal := refusal or self.why_undefined:
                return Limit({}, refusal=refusal)
            return self._solved(theories.limit_of, self.scenario)

    @property
    def refusal(self) -> Refusal | None:
        """Why the theory's cells are empty; None if they are not."""
        return self.limit.refusal

    @property
    def metrics(self) -> dict[str, float]:
        """The claimed metrics, for the settings as they were given."""
        return self.limit.metrics

    @property
    def whole_limit(self) -> Limit:
        """The `limit` with the sources of the risk, even if they take a second solution."""
        return theories.with_sources(self.limit, self.scenario, theories.limit_of)

    @cached_property
    def limit_at_size(self) -> Limit | None:
        """The limit at the simulated size. Its stability holds even where its metrics do not."""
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
        """Return the standard error of a metric in `at_size`."""
        return self.limit_at_size.errors.get(metric, 0.0) if self.limit_at_size else 0.0

    def why_missing(self, metric: str) -> Reason:
        """Return why `at_size` lacks that metric."""
        limit = self.limit_at_size or Limit({})
        refusal = self.refusal or limit.refusal or limit.withheld.get(metric)
        return refusal.reason if refusal else Cause.NOT_IN_THEORY(metric)

    @cached_property
    def why_undefined(self) -> Refusal | None:
        """Why the members have no unique minimiser; None if they have one."""
        theory = self._theory_of_threshold
        with self.coverage.spec.errors_in_place():
            refusal = theory.why_undefined(self.scenario) if theory else None
        if refusal and BEST in self.coverage.spec.settings.values():
            problem = f"best found no value with a fit; at the end of its range, {refusal.problem}"
            return replace(refusal, problem=problem)
        return refusal

    @property
    def diagnostics(self) -> dict[str, float]:
        """The theory's measures of whether it holds, which stand even where it does not."""
        if self.coverage.refusal or not isinstance(theory := self.coverage.theory, Guarded):
            return self.limit.diagnostics
        with self.coverage.spec.errors_in_place():
            return self.limit.diagnostics | theory.diagnostics_of_data(self.scenario)

    @cached_property
    def allowance(self) -> Allowance:
        """How far a simulated mean may miss the limit at this size. It is 0 if that is unknown."""
        if self._theory_of_threshold is None or self.limit_at_size is None:
            return Allowance(0.0)
        return self._theory_of_threshold.allowance(self._rounded, self.limit_at_size)

    @property
    def is_near_threshold(self) -> bool:
        """Whether the threshold is so near that a simulated mean says little about the limit."""
        if not self.coverage.spec.is_simulated or (theory := self._theory_of_threshold) is None:
            return False
        return theory.is_near_threshold(self._rounded, lambda: self.limit_at_size)

    @property
    def excess(self) -> float:
        """The threshold's θ less the case's: above 0 where members interpolate. NaN if unknown."""
        theory = self._theory_of_threshold
        with self.coverage.spec.errors_in_place():
            threshold = theory.threshold_theta(self.scenario) if theory else math.nan
        return threshold - self.scenario.ensemble.theta

    def with_simulated_choice(self, scenario: Scenario) -> "TheoryClaim":
        """Return the claim once a simulation has chosen `best`. There is still no theory."""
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
        """Return the limit, or the reason why its equations failed."""
        try:
            limit = solve(scenario)
            if any(metric in SOURCES for metric in self.coverage.spec.metrics):
                limit = theories.with_sources(limit, scenario, solve)
            return self.trimmed(limit)
        except RunError as error:  # only at the threshold, or beyond floating point
            return Limit({}, stability=0.0, refusal=Refusal("ridge", str(error)))

    def trimmed(self, limit: Limit) -> Limit:
        """Return a limit of this scenario with just the metrics in `names`."""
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
    """Work out at once the limits of those claims whose theory is quicker that way."""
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
    """What a user's `formula` says of a `scenario`."""

    spec: CaseSpec
    scenario: Scenario
    formula: Formula

    @cached_property
    def metrics(self) -> dict[str, float]:
        """The claimed metrics, for the settings as they were given."""
        with self.spec.errors_in_place():
            return self.formula(self.scenario)

    @cached_property
    def at_size(self) -> dict[str, float]:
        """The claimed metrics at the simulated size, where d and the bag size are integers."""
        with self.spec.errors_in_place():
            return self.formula(self.scenario.at_size())

    def error(self, metric: str) -> float:
        """Return the standard error of a metric in `at_size`."""
        return 0.0


# What a simulation is judged against. Each has `metrics`, `at_size` and `error`.
Claim = TheoryClaim | FormulaClaim

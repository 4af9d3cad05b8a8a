"""A case with its numbers worked out, each when it is first needed."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property
from typing import Any

from bagrisk.core.errors import InputError, RunError, SettingError, UserCodeError
from bagrisk.core.user_code import UserCode
from bagrisk.limits.allowance import Allowance
from bagrisk.limits.optimum import tuned, unscored
from bagrisk.limits.sampling_check import why_sampling_has_no_theory
from bagrisk.limits.theories import (
    limit_of,
    nearest_theory,
    theory_of_threshold,
    why_no_theory,
    why_too_large,
    why_undefined,
)
from bagrisk.limits.theory import Limit, Refusal, Theory
from bagrisk.metrics import MEASURED, METRICS, SECONDS, metrics_of, why_absent
from bagrisk.montecarlo.trial import Trial, draws_for
from bagrisk.populations.population import Population
from bagrisk.populations.profiles import Profile
from bagrisk.scenario import Scenario
from bagrisk.spec.cases import CaseSpec
from bagrisk.spec.settings import TUNABLE
from bagrisk.spec.values import BEST, LOO, Settings, changed, lookup
from bagrisk.study.arguments import for_member, for_metric, with_params
from bagrisk.study.formula import Formula
from bagrisk.study.inputs import Inputs
from bagrisk.study.scenarios import scenario_of


class Case:
    """One row of the tables: what the theory says of it, and the trial that would simulate it."""

    def __init__(
        self,
        spec: CaseSpec,
        inputs: Inputs,
        population: Population | None = None,
        accuracy: Mapping[str, float] | None = None,
    ) -> None:
        self.accuracy = accuracy or {}  # see `Theory.sharper_limit`
        self.spec, self.settings, self.inputs = spec, spec.settings, inputs
        with self.errors_in_place():
            scenario = scenario_of(spec.settings, inputs)
        self.population = population or scenario.population
        self.failure = ""  # why its simulation failed, once that has been run
        self._is_chosen = False  # whether a simulation has chosen its `best`
        self._untuned = replace(scenario, population=self.population)

    def on(self, population: Population) -> "Case":
        """The case on its population at another size. Each `best` keeps the value that it has."""
        best = {name: self.value_used(name) for name in self.tuned}
        return Case(self.spec.with_changes(best), self.inputs, population, self.accuracy)

    def sharpened(self, metric: str, share: float) -> "Case":
        """The case with any standard error in that limit cut to a share of it."""
        if not self.claim_error(metric):
            return self
        return Case(self.spec, self.inputs, accuracy={metric: share})

    def with_changes(self, changes: Settings) -> "Case":
        return Case(self.spec.with_changes(changes), self.inputs, accuracy=self.accuracy)

    def moved_to(self, variable: str, value: float) -> "Case":
        """The case at another point along an axis."""
        name = variable.partition(".")[0]
        return self.with_changes({name: changed(self.settings, variable, value)[name]})

    @contextmanager
    def errors_in_place(self) -> Iterator[None]:
        """Say where a setting that does not fit was written, or in which case code failed."""
        try:
            yield
        except SettingError as error:
            raise self.spec.place_of(error.setting).error(error.problem) from None
        except UserCodeError as error:
            raise error.in_case(self.spec.name()) from error.__cause__

    @property
    def tuned(self) -> list[str]:
        """The names of the settings that are `best`."""
        return [name for name in TUNABLE if self.settings[name] == BEST]

    @cached_property
    def scenario(self) -> Scenario:
        """The settings as given, with a number for each `best`.

        While the case `awaits_choice`, that number is only a stand-in.
        """
        names, metric = self.tuned, self.settings["minimize"]
        with self.errors_in_place():
            if not names:
                return self._untuned
            if self._formula:
                return self._formula.tuned(self._untuned, names)
            if self._why_no_formula and self.population.has_truth:
                raise SettingError(names[0], f"best needs the theory, but {self._why_no_formula}")
            if metric and metric not in (*metrics_of(self._untuned), *self._own_metrics):
                raise unscored(names, metric)
            return (
                self._untuned
                if self._why_no_formula
                else tuned(self._untuned, names, metric=metric)
            )

    @property
    def awaits_choice(self) -> bool:
        """Whether a simulation has yet to choose its `best`: on a table, where no theory holds."""
        if self._is_chosen or not self.tuned or self._formula or self.population.has_truth:
            return False
        return bool(self.why_no_limit)

    def adopt_choice(self, values: Mapping[str, float]) -> None:
        """Take the values that a simulation has chosen for `best`. The case still has no theory."""
        chosen = self._untuned
        for name, value in values.items():
            chosen = chosen.moved(name, value)
        self.scenario = replace(chosen, learner=chosen.learner.simplified())
        self._is_chosen, self.limit_at_size = True, None
        for name in ("at_size", "trial", "why_no_fit"):
            vars(self).pop(name, None)

    @cached_property
    def at_size(self) -> Scenario:
        """The same with every ratio as a simulation rounds it."""
        with self.errors_in_place():
            return self.scenario.at_size()

    @property
    def profile(self) -> Profile | None:
        return self.inputs.get("profile", self.settings["profile"])

    def table_value(self, variable: str) -> Any:
        """The setting as it was given; or, where others fix it, the number that they fix."""
        value = lookup(self.settings, variable)
        return self._number(variable) if value is None else value

    def value_used(self, variable: str) -> Any:
        """The same, with a number for `best`."""
        value = self.table_value(variable)
        return self._number(variable) if value == BEST else value

    def number_used(self, name: str) -> float:
        """The number behind a setting that may be tuned. It is NaN if it varies by replicate."""
        value = self.value_used(name)
        return math.nan if value == LOO else value

    def _number(self, variable: str) -> float | None:
        if variable == "width" and self.population.features:
            return self.population.features.width
        if variable in ("gamma", "r"):
            return getattr(self.population, variable, None)
        if variable in self.tuned and self.awaits_choice:
            return math.nan
        return self.scenario.value(variable) if variable in TUNABLE else None

    # The theory.

    @cached_property
    def nearest_theory(self) -> Theory[Any]:
        with self.errors_in_place():
            return nearest_theory(self._untuned)

    @cached_property
    def refusal(self) -> Refusal | None:
        """Why no theory covers this kind of case; None if one does."""
        with self.errors_in_place():
            return self._beyond_memory or self._bad_sampling or why_no_theory(self._untuned)

    @cached_property
    def _beyond_memory(self) -> Refusal | None:
        return why_too_large(self._untuned, self.inputs.memory_bytes)

    @cached_property
    def _bad_sampling(self) -> Refusal | None:
        problem = why_sampling_has_no_theory(self._untuned)
        return Refusal("sampling", problem) if problem else None

    @cached_property
    def why_no_limit(self) -> str:
        """Why the theory's cells are empty; or nothing, if they are not."""
        return self._why_unsolved or self._limit.reason

    @cached_property
    def _why_unsolved(self) -> str:
        """Why the theory's equations are not solved at all; or nothing, if they are."""
        return (
            self._why_no_formula or why_sampling_has_no_theory(self.scenario) or self.why_undefined
        )

    @cached_property
    def why_undefined(self) -> str:
        """Why the members have no unique minimiser; or nothing."""
        theory = self._theory_of_threshold
        with self.errors_in_place():
            return theory.why_undefined(self.scenario) if theory else ""

    @cached_property
    def _theory_of_threshold(self) -> Theory[Any] | None:
        with self.errors_in_place():
            if self._beyond_memory or self._bad_sampling:
                return None
            return theory_of_threshold(self.scenario)

    @cached_property
    def _why_no_formula(self) -> str:
        if self.refusal is not None:
            return self.refusal.problem
        with self.errors_in_place():
            return self.nearest_theory.why_withheld(self._untuned)

    @property
    def has_limits(self) -> bool:
        """Whether it has a row in the theory's table, from our theory or a user's formula."""
        return self.refusal is None or self.settings["formula"] is not None

    def require_theory(self) -> None:
        if not self.has_limits:
            assert self.refusal is not None
            remedy = "it can still be simulated: use simulate, or plot with simulate: true"
            raise self.spec.place_of(self.refusal.setting).error(
                f"{self.refusal.problem}; {remedy}"
            )

    @property
    def theory_metrics(self) -> tuple[str, ...]:
        return metrics_of(self.scenario) if self.refusal is None else ()

    @cached_property
    def theory(self) -> dict[str, float]:
        """The limiting metrics for the settings as given."""
        return {} if self.why_no_limit else self._metrics(self._limit)

    @property
    def theory_errors(self) -> dict[str, float]:
        """The limits' standard errors, where the theory is itself a mean of random terms."""
        return {} if self.why_no_limit else self._limit.errors

    @property
    def diagnostics(self) -> dict[str, float]:
        """The theory's measures of whether it holds, which stand even where it does not."""
        if self.refusal:
            return {}
        has_limit = not self._why_unsolved
        with self.errors_in_place():
            of_data = self.nearest_theory.diagnostics_of_data(self.scenario)
        return (self._limit.diagnostics if has_limit else {}) | of_data

    @property
    def withheld(self) -> dict[str, str]:
        """Why the theory leaves out some metrics, where it gives the others."""
        if self.why_no_limit:
            return {}
        lacking = [name for name in self.asked_metrics if name in METRICS.keys() - self.theory]
        return {name: why_absent(name, "the theory") for name in lacking} | self._limit.withheld

    @cached_property
    def _limit(self) -> Limit:
        with self.errors_in_place():
            return _or_reason(lambda: limit_of(self.scenario))

    def claim_error(self, metric: str) -> float:
        """The standard error of what the simulation is judged against."""
        if self.settings["formula"] or self.limit_at_size is None:
            return 0.0
        errors = self.limit_at_size.errors
        if metric == "rescaled_train_error":
            return _rescaled(errors.get("train_error", 0.0), self.scenario.ensemble.theta)
        return errors.get(metric, 0.0)

    @property
    def theory_at_size(self) -> dict[str, float]:
        """The same for the ratios as a simulation rounds them."""
        if self.why_no_limit or self.limit_at_size is None:
            return {}
        return self._metrics(self.limit_at_size)

    @cached_property
    def limit_at_size(self) -> Limit | None:
        """The limit at the rounded ratios. Its stability holds even where its metrics do not."""
        theory = self._theory_of_threshold
        with self.errors_in_place():
            if theory is None or theory.why_undefined(self.at_size):
                return None
            return _or_reason(lambda: theory.sharper_limit(self.at_size, self.accuracy))

    @cached_property
    def allowance(self) -> Allowance:
        """How far the mean may miss the limit at this size. It is 0 if no theory can say."""
        if self._theory_of_threshold is None or self.limit_at_size is None:
            return Allowance(0.0)
        return self._theory_of_threshold.allowance(self.at_size, self.limit_at_size)

    @property
    def is_near_threshold(self) -> bool:
        """Whether the threshold is so near that a simulated mean says little about the limit."""
        theory = self._theory_of_threshold if self.is_simulated else None
        return theory is not None and theory.is_near_threshold(
            self.at_size, lambda: self.limit_at_size
        )

    @property
    def excess(self) -> float:
        """Above 0 where members interpolate, and below where they do not. NaN if it is unknown."""
        theory = self._theory_of_threshold
        with self.errors_in_place():
            threshold = theory.threshold_theta(self.scenario) if theory else math.nan
        return threshold - self.scenario.ensemble.theta

    def _metrics(self, limit: Limit) -> dict[str, float]:
        theta, metrics = self.scenario.ensemble.theta, limit.metrics
        if "train_error" in metrics and theta < 1:
            metrics = metrics | {"rescaled_train_error": _rescaled(metrics["train_error"], theta)}
        return {name: metrics[name] for name in self.theory_metrics if name in metrics}

    # A user's formula.

    @cached_property
    def _formula(self) -> Formula | None:
        code = self.settings["formula"]
        return Formula(code, self.settings, list(map(str, self.spec.metrics))) if code else None

    @cached_property
    def formula(self) -> dict[str, float]:
        """The formula's metrics for the settings as given; none if the case has no formula."""
        with self.errors_in_place():
            return self._formula(self.scenario) if self._formula else {}

    @property
    def formula_if_any(self) -> dict[str, float]:
        """The same between the cases of a figure, where it need have no value."""
        try:
            return self.formula
        except InputError:
            return {}

    @cached_property
    def claimed_at_size(self) -> dict[str, float]:
        """What a simulation is judged against: the formula if there is one, or else our theory."""
        with self.errors_in_place():
            return self._formula(self.at_size) if self._formula else self.theory_at_size

    def why_not_claimed(self, metric: str) -> str:
        """Why `claimed_at_size` lacks that metric."""
        limit = self.limit_at_size or Limit({})
        reason = self.why_no_limit or limit.reason or limit.withheld.get(metric)
        return reason or f"the theory has no {metric} for this case"

    def scale_of(self, metric: str) -> float:
        """The claim's own size. One that is 0 takes a tenth of the whole that it is a part of."""
        claimed = self.theory_at_size | self.claimed_at_size
        if abs(claimed[metric]) > self.rounding:
            return abs(claimed[metric])
        part_of = METRICS[metric].part_of if metric in METRICS else None
        whole = abs(claimed.get(part_of or metric, 0.0))
        return (whole if whole > self.rounding else self.population.response_variance or 1.0) / 10

    # The simulation.

    @property
    def at(self) -> str:
        """What a verdict speaks of: `size` where more rows would make it another problem."""
        is_tied_to_size = self.population.has_fixed_size or not self.population.has_limit
        return self.spec.at or ("size" if is_tied_to_size else "limit")

    @property
    def judged(self) -> tuple[str, ...]:
        """The metrics that get a verdict."""
        return tuple(dict.fromkeys(name or self._untuned.main_metric for name in self.spec.judge))

    @property
    def main_metric(self) -> str:
        return self._untuned.main_metric

    @property
    def rounding(self) -> float:
        """A metric this small is 0 but for rounding."""
        return 1e-12 * self.population.response_variance

    def without_rounding(self, metric: str, value: float) -> float:
        """0 for what is left of an exact fit, such as a bias of 8e-31."""
        floor = 1e-22 * min(filter(None, self.population.variance_parts), default=0.0)
        if metric == "ridge_distance2":
            floor /= self.population.column_variance
        is_error = metric.endswith(("risk", "bias", "_error", "distance2"))
        return 0.0 if is_error and abs(value) < floor else value

    @property
    def is_simulated(self) -> bool:
        return self.spec.simulate and not self.spec.timed

    @property
    def measured_metrics(self) -> tuple[str, ...]:
        if not self.is_simulated:
            return (SECONDS,) if self.spec.simulate else ()
        usual = [name for name in metrics_of(self.scenario) if name in MEASURED]
        return (*usual, *map(str, self._further_metrics))

    @property
    def _further_metrics(self) -> list[str | UserCode]:
        """Those that were asked for: ours if the case has them, and all of the user's own."""
        ours = metrics_of(self.scenario)
        return [each for each in self.spec.metrics if isinstance(each, UserCode) or each in ours]

    def may_have(self, metric: str) -> bool:
        """Whether it is measured, or would be if a `best` had come to another value."""
        return metric in metrics_of(self._untuned) or metric in self.measured_metrics

    @property
    def _own_metrics(self) -> list[str]:
        return [str(metric) for metric in self.spec.metrics if isinstance(metric, UserCode)]

    @property
    def asked_metrics(self) -> list[str]:
        """The metrics that the spec asks for. Each must have a value, or a reason for none."""
        named = [*self.judged, *map(str, self.spec.metrics)]
        return list(dict.fromkeys(named + ["adversarial_risk"] * bool(self.settings["delta"])))

    @cached_property
    def why_no_fit(self) -> str:
        """Why a simulation is not tried: the members are known to have no unique minimiser."""
        if not self.scenario.learner.needs_minimiser or self.awaits_choice or self._is_chosen:
            return ""
        with self.errors_in_place():
            return why_undefined(self.at_size)

    @cached_property
    def trial(self) -> Trial:
        has_ridge = "ridge_equivalent" in self.theory_metrics
        ridge = self.theory_at_size.get("ridge_equivalent") if has_ridge else None
        scenario = replace(self.scenario, population=self.at_size.population)
        with self.errors_in_place():
            if isinstance(self.settings["member"], UserCode):
                member = with_params(self.settings["member"], self.settings)
                scenario = scenario.moved("code", for_member(member, self.settings, self.at_size))
            further = tuple(map(self._with_arguments, self._further_metrics))
        seed, name = self.settings["seed"], self.spec.name(n=self.population.n)
        return Trial(scenario, ridge, seed, draws_for(scenario), further=further, name=name)

    def _with_arguments(self, metric: str | UserCode) -> str | UserCode:
        if isinstance(metric, str):
            return metric
        if self.settings["bags"] == math.inf:
            raise SettingError(
                "metrics", f"{metric} is given every member, and so needs a finite bags"
            )
        return for_metric(metric, self.settings, self.at_size)


def _or_reason(find: Callable[[], Limit]) -> Limit:
    """Return the limit; or, if its equations fail, one with the reason in place of its metrics.

    They fail only at the threshold, or beyond floating point, and so its stability is 0.
    """
    try:
        return find()
    except RunError as error:
        return Limit({}, stability=0.0, reason=str(error))


def _rescaled(train_error: float, theta: float) -> float:
    return train_error / (1 - theta) ** 2 if theta < 1 else math.nan

"""A case with its numbers worked out, each when it is first needed."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from bagrisk.errors import SettingError
from bagrisk.limits.feature_gap import why_features_miss_limit
from bagrisk.limits.limit import Limit
from bagrisk.limits.theory import limit_of, threshold_theta
from bagrisk.model.scenario import Scenario
from bagrisk.montecarlo.replicate import Trial
from bagrisk.study.cases import Case
from bagrisk.study.inputs import Inputs
from bagrisk.study.scenarios import NO_THEORY, has_theory, scenario_of, with_best
from bagrisk.study.settings import ERRORS, METRICS, SECONDS, SIMULATED
from bagrisk.study.values import BEST, Settings, changed, lookup


class Resolved:
    """What the theory says of a case, and the trial that would simulate it."""

    def __init__(self, case: Case, inputs: Inputs) -> None:
        self.case, self.settings, self.inputs = case, case.settings, inputs
        with self.placed():
            self._draft = scenario_of(case.settings, inputs)
        self.population = self._draft.population

    def with_changes(self, changes: Settings) -> "Resolved":
        return Resolved(self.case.with_changes(changes), self.inputs)

    def moved(self, variable: str, value: float) -> "Resolved":
        """The case at another point along an axis."""
        name = variable.partition(".")[0]
        return self.with_changes({name: changed(self.settings, variable, value)[name]})

    @contextmanager
    def placed(self) -> Iterator[None]:
        """Say where a setting that turns out not to fit was written."""
        try:
            yield
        except SettingError as error:
            raise self.case.place_of(error.setting).error(error.problem) from None

    @cached_property
    def scenario(self) -> Scenario:
        with self.placed():
            for name in ("theta", "ridge"):
                if self.settings[name] == BEST and self.why_theory_fails:
                    raise SettingError(name, f"best needs the theory, but {self.why_theory_fails}")
            return with_best(self._draft, self.settings)

    @cached_property
    def theta(self) -> float:
        return self.scenario.estimator.sampling.law().theta

    @property
    def has_theory(self) -> bool:
        """Whether there is a formula for this kind of case."""
        return has_theory(self.settings)

    @cached_property
    def why_theory_fails(self) -> str:
        """Why the formula is too far from this case to be shown. Empty if it is not."""
        with self.placed():
            return why_features_miss_limit(self.population) if self.has_theory else ""

    @property
    def is_simulated(self) -> bool:
        return self.case.simulate and not self.case.timed

    @property
    def theory_metrics(self) -> tuple[str, ...]:
        return (METRICS if self.population.is_plain else ERRORS) if self.has_theory else ()

    @property
    def measured_metrics(self) -> tuple[str, ...]:
        if not self.is_simulated:
            return (SECONDS,) if self.case.simulate else ()
        return SIMULATED if self.population.is_plain else ERRORS

    @cached_property
    def theory(self) -> dict[str, float]:
        """The limiting metrics for the settings as given; none if the formula fails here."""
        self.require_theory()
        if self.why_theory_fails:
            return {}
        return self.with_rescaled(self._limit(self.scenario).metrics)

    @property
    def theory_at_size(self) -> dict[str, float]:
        """The same for the ratios as a simulation rounds them."""
        return {} if self.why_theory_fails else self.with_rescaled(self.limit_at_size.metrics)

    def require_theory(self) -> None:
        if not self.has_theory:
            problem = f"{NO_THEORY}; use simulate, or plot with simulate: true"
            raise self.case.place_of("weight_profile").error(problem)

    @cached_property
    def at_size(self) -> Scenario:
        with self.placed():
            return self.scenario.at_size()

    @cached_property
    def limit_at_size(self) -> Limit:
        """The limit for the ratios as a simulation rounds them.

        Even where its metrics do not hold, it says how near the threshold is.
        """
        return self._limit(self.at_size)

    @cached_property
    def trial(self) -> Trial:
        plain, rounded = self.population.is_plain, self.at_size.population
        reference = self.limit_at_size.metrics["ridge_equivalent"] if plain else math.inf
        given = self.scenario
        scenario = Scenario(rounded, given.estimator, given.r, given.sigma, given.delta)
        return Trial(scenario, reference, self.settings["seed"])

    @property
    def excess(self) -> float:
        """Above 0 where members interpolate, and below where they do not."""
        with self.placed():
            return threshold_theta(self.population) - self.theta

    def with_rescaled(self, metrics: dict[str, Any]) -> dict[str, Any]:
        """Add Theorem 5.3's estimate of the test error, train_error/(1 − θ)², where θ < 1."""
        if not self.population.is_plain or self.theta == 1:
            return metrics
        return metrics | {"rescaled_train_error": metrics["train_error"] / (1 - self.theta) ** 2}

    def shown(self, variable: str) -> Any:
        """The value in the tables: the setting, or what stands in its place."""
        value = lookup(self.settings, variable)
        if value is not None:
            return value
        if variable == "theta":
            return self.theta
        return {"gamma": self.population.gamma, "r": self._draft.r}.get(variable)

    def used(self, variable: str) -> Any:
        """The value in the tables, with a number for `best`."""
        if (value := self.shown(variable)) != BEST:
            return value
        return self.theta if variable == "theta" else self.scenario.estimator.ridge

    def _limit(self, scenario: Scenario) -> Limit:
        with self.placed():
            return limit_of(scenario)

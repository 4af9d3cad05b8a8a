"""A case: one combination of the settings, with what is claimed of it and what is simulated."""

import math
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

from bagrisk.core.errors import SettingError
from bagrisk.core.user_code import UserCode
from bagrisk.limits.optimum import tuned, unscored
from bagrisk.metrics import metrics_of, traits_of
from bagrisk.populations.population import Population
from bagrisk.scenario import Scenario
from bagrisk.spec.cases import CaseSpec
from bagrisk.spec.settings import TUNABLE
from bagrisk.spec.values import BEST, LOO, changed, lookup
from bagrisk.study.claims import Claim, Coverage, FormulaClaim, TheoryClaim
from bagrisk.study.formula import Formula
from bagrisk.study.inputs import Inputs
from bagrisk.study.scenarios import scenario_of
from bagrisk.study.simulation import Simulation

DERIVED = ("gamma", "r", "width", *TUNABLE)  # the settings that have a number even where idle


class Case:
    """One row of the tables. Its numbers are worked out when they are first needed.

    Attributes
    ----------
    untuned : the scenario with a stand-in for each `best`.
    tuned : the names of the settings that are `best`.
    formula : the user's own formula for the limit, if there is one.
    accuracy : the shares of some metrics to which the theory's standard errors are cut.
    """

    def __init__(
        self,
        spec: CaseSpec,
        inputs: Inputs,
        population: Population | None = None,
        accuracy: Mapping[str, float] | None = None,
    ) -> None:
        self.spec, self.settings, self.inputs = spec, spec.settings, inputs
        with spec.errors_in_place():
            scenario = scenario_of(spec.settings, inputs)
        self.population, self.accuracy = population or scenario.population, accuracy or {}
        self.untuned = replace(scenario, population=population) if population else scenario
        self.main_metric = self.untuned.main_metric
        self.tuned = [name for name in TUNABLE if self.settings[name] == BEST]
        code = self.settings["formula"]
        self.formula = Formula(code, self.settings, list(map(str, spec.metrics))) if code else None
        self._is_chosen = False  # whether a simulation has chosen its `best`

    def on(self, population: Population) -> "Case":
        """Return the case on its population at another size. Each `best` keeps its value."""
        best = {name: self.value_used(name) for name in self.tuned}
        return Case(self.spec.with_changes(best), self.inputs, population, self.accuracy)

    def sharpened(self, metric: str, share: float) -> "Case":
        """Return the case with any standard error in the metric's limit cut to a share of it."""
        if not self.claim.error(metric):
            return self
        return Case(self.spec, self.inputs, accuracy={metric: share})

    def moved_to(self, point: Mapping[str, float]) -> "Case":
        """Return the case at other values of some settings, or of numbers inside them."""
        settings = self.settings
        for variable, value in point.items():
            settings = changed(settings, variable, value)
        changes = {name: settings[name] for name in (each.partition(".")[0] for each in point)}
        return Case(self.spec.with_changes(changes), self.inputs, accuracy=self.accuracy)

    @cached_property
    def coverage(self) -> Coverage:
        return Coverage(self.spec, self.untuned, self.inputs.memory_bytes)

    @cached_property
    def scenario(self) -> Scenario:
        """The settings as given, with a number for each `best`.

        While the case `awaits_choice`, that number is only a stand-in.
        """
        names, metric = self.tuned, self.settings["minimize"]
        if not names:
            return self.untuned
        with self.spec.errors_in_place():
            if self.formula:
                return self.formula.tuned(self.untuned, names)
            if (refusal := self.coverage.why_no_limit) and self.population.has_truth:
                raise SettingError(names[0], f"best needs the theory, but {refusal.problem}")
            own = [str(each) for each in self.spec.metrics if isinstance(each, UserCode)]
            if metric and metric not in (*metrics_of(self.untuned), *own):
                raise unscored(names, metric)
            return self.untuned if refusal else tuned(self.untuned, names, metric=metric)

    @cached_property
    def theory(self) -> TheoryClaim:
        """What our theory says. Where it is refused, that can be said without tuning `best`."""
        is_untunable = self.tuned and not self.formula and self.coverage.why_no_limit
        scenario = self.untuned if is_untunable else self.scenario
        return TheoryClaim(self.coverage, scenario, self.accuracy)

    @cached_property
    def claim(self) -> Claim:
        """What a simulation is judged against: the user's formula, or else our theory."""
        return FormulaClaim(self.spec, self.scenario, self.formula) if self.formula else self.theory

    @cached_property
    def simulation(self) -> Simulation:
        chooses_best = self._is_chosen or self.awaits_choice
        return Simulation(self.spec, self.scenario, self.theory, chooses_best)

    @property
    def formula_metrics(self) -> dict[str, float]:
        """The metrics of the user's formula; none if the case has no formula."""
        return self.claim.metrics if self.formula else {}

    @property
    def has_limits(self) -> bool:
        """Whether it has a row in the theory's table, from our theory or a user's formula."""
        return self.coverage.refusal is None or self.formula is not None

    @property
    def awaits_choice(self) -> bool:
        """Whether a simulation has yet to choose its `best`: on a table, where no theory holds."""
        if self._is_chosen or not self.tuned or self.formula or self.population.has_truth:
            return False
        return self.theory.refusal is not None

    def adopt_choice(self, scenario: Scenario) -> None:
        """Take for each `best` the value that a simulation has chosen, in that scenario."""
        chosen = self.untuned
        for name in self.tuned:
            chosen = chosen.with_setting(name, scenario.value(name))
        self.scenario, self._is_chosen = replace(chosen, learner=chosen.learner.simplified()), True
        self.claim = self.theory = self.theory.with_simulated_choice(self.scenario)
        del self.simulation

    def table_value(self, variable: str) -> Any:
        """Return a setting as it was given; or, where others fix it, the number that they fix."""
        value = lookup(self.settings, variable)
        return self._number(variable) if value is None else value

    def value_used(self, variable: str) -> Any:
        """Return a setting's `table_value`, with the chosen number in place of `best`."""
        value = self.table_value(variable)
        return self._number(variable) if value == BEST else value

    def number_used(self, name: str) -> float:
        """Return the number behind a setting that may be tuned; NaN if it varies by replicate."""
        value = self.value_used(name)
        return math.nan if value == LOO else value

    @property
    def _has_no_fit(self) -> bool:
        return not (self.formula or self._is_chosen) and self.theory.why_undefined is not None

    def _number(self, variable: str) -> float | None:
        if variable == "width" and self.population.features:
            return self.population.features.width
        if variable in ("gamma", "r"):
            return getattr(self.population, variable, None)
        if variable in self.tuned and (self.awaits_choice or self._has_no_fit):
            return math.nan
        return self.scenario.value(variable) if variable in TUNABLE else None

    @property
    def at(self) -> str:
        """What a verdict speaks of: `size` where more rows would make it another problem."""
        growth = self.population.growth
        return self.spec.at or (
            "size" if growth.has_fixed_size or not growth.has_limit else "limit"
        )

    @property
    def judged(self) -> tuple[str, ...]:
        """The metrics that get a verdict."""
        return tuple(dict.fromkeys(name or self.main_metric for name in self.spec.judge))

    @property
    def asked_metrics(self) -> list[str]:
        """The metrics that the spec asks for. Each must have a value, or a reason for none."""
        named = [*self.judged, *map(str, self.spec.metrics)]
        return list(dict.fromkeys(named + ["adversarial_risk"] * bool(self.settings["delta"])))

    @property
    def rounding(self) -> float:
        """The size below which a metric is 0 but for rounding."""
        return 1e-12 * self.population.response_variance

    def scale_of(self, metric: str) -> float:
        """Return the scale against which a gap in `metric` is judged.

        This is the claimed value. If that is 0, as the bias of least squares is, it is a tenth of
        the metric that this one is a part of.
        """
        claimed = self.theory.at_size | self.claim.at_size
        if abs(claimed[metric]) > self.rounding:
            return abs(claimed[metric])
        whole = abs(claimed.get(traits_of(metric).part_of or metric, 0.0))
        return (whole if whole > self.rounding else self.population.response_variance or 1.0) / 10

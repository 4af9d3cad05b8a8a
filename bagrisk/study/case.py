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

DERIVED = ("gamma", "r", "width", *TUNABLE)  # these get a number in tables even if not given


class Case:
    """One combination of a spec's settings, which is one row of the result tables.

    A case's limits, and its simulation's plan, are worked out when they are first needed.

    Attributes
    ----------
    untuned : the case's scenario, with a placeholder number for each setting that is `best`.
    tuned : the names of the settings that are `best`.
    formula : the user's own formula for the limit, if there is one.
    accuracy : for some metrics, the relative standard error that the theory must reach, where
        the theory is itself a mean of random terms.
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
        """Return this case on another population, which is the same problem at another size.

        Each setting that was `best` keeps the value that was chosen at the original size.
        """
        best = {name: self.value_used(name) for name in self.tuned}
        return Case(self.spec.with_changes(best), self.inputs, population, self.accuracy)

    def sharpened(self, metric: str, share: float) -> "Case":
        """Return this case with the limit of `metric` computed more accurately.

        Some theories average random terms, so their limit has a standard error. The new case
        asks for a relative error of `share`. If the limit is exact, return this case.
        """
        if not self.claim.error(metric):
            return self
        return Case(self.spec, self.inputs, accuracy={metric: share})

    def moved_to(self, point: Mapping[str, float]) -> "Case":
        """Return this case with the new values in `point`.

        Each key of `point` is a setting, or a number inside one, such as `covariance.ar1`.
        """
        settings = self.settings
        for variable, value in point.items():
            settings = changed(settings, variable, value)
        changes = {name: settings[name] for name in (each.partition(".")[0] for each in point)}
        return Case(self.spec.with_changes(changes), self.inputs, accuracy=self.accuracy)

    @cached_property
    def coverage(self) -> Coverage:
        """The theory that covers this case, or the reason why none does."""
        return Coverage(self.spec, self.untuned, self.inputs.memory_bytes)

    @cached_property
    def scenario(self) -> Scenario:
        """The case's scenario, with each setting that is `best` tuned to its optimal value.

        While the case `awaits_choice` by a simulation, those values are only placeholders.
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
        """The limits that the built-in theory gives for this case, or its reason for giving none.

        Where no theory covers the case, the reason is found without tuning any `best`.
        """
        is_untunable = self.tuned and not self.formula and self.coverage.why_no_limit
        scenario = self.untuned if is_untunable else self.scenario
        return TheoryClaim(self.coverage, scenario, self.accuracy)

    @cached_property
    def claim(self) -> Claim:
        """The values against which a simulation is judged.

        They come from the user's formula if there is one, and otherwise from the built-in theory.
        """
        return FormulaClaim(self.spec, self.scenario, self.formula) if self.formula else self.theory

    @cached_property
    def simulation(self) -> Simulation:
        """The plan for simulating this case: what each replicate draws, fits and measures."""
        chooses_best = self._is_chosen or self.awaits_choice
        return Simulation(self.spec, self.scenario, self.theory, chooses_best)

    @property
    def formula_metrics(self) -> dict[str, float]:
        """Each metric's value by the user's formula, keyed by name; empty without a formula."""
        return self.claim.metrics if self.formula else {}

    @property
    def has_limits(self) -> bool:
        """Whether the built-in theory or a user's formula covers this case.

        Only such a case has a row in the theory's table.
        """
        return self.coverage.refusal is None or self.formula is not None

    @property
    def awaits_choice(self) -> bool:
        """Whether a simulation still has to choose the values of the settings that are `best`.

        That is needed for a case on a table of real data, where no theory or formula holds.
        """
        if self._is_chosen or not self.tuned or self.formula or self.population.has_truth:
            return False
        return self.theory.refusal is not None

    def adopt_choice(self, scenario: Scenario) -> None:
        """Set each setting that is `best` to its value in `scenario`, which a simulation chose."""
        chosen = self.untuned
        for name in self.tuned:
            chosen = chosen.with_setting(name, scenario.value(name))
        self.scenario, self._is_chosen = replace(chosen, learner=chosen.learner.simplified()), True
        self.claim = self.theory = self.theory.with_simulated_choice(self.scenario)
        del self.simulation

    def table_value(self, variable: str) -> Any:
        """Return the value that the result tables show for a setting.

        This is the value as it was given. A setting that follows from others, as `gamma` does
        from `d` and `n`, gets the number that they imply.
        """
        value = lookup(self.settings, variable)
        return self._number(variable) if value is None else value

    def value_used(self, variable: str) -> Any:
        """Return the value of a setting in this case, with the tuned number in place of `best`."""
        value = self.table_value(variable)
        return self._number(variable) if value == BEST else value

    def number_used(self, name: str) -> float:
        """Return the numeric value of a tunable setting, such as `ridge`, in this case.

        For `ridge: loo` it is NaN: each replicate then picks its own penalty by leave-one-out.
        """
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
        """What this case's verdict is about: the `limit` as n grows, or the case's own `size`.

        The spec's key `at` decides. By default it is `size` if the population has a fixed size
        or no limit as n grows, and otherwise `limit`.
        """
        growth = self.population.growth
        return self.spec.at or (
            "size" if growth.has_fixed_size or not growth.has_limit else "limit"
        )

    @property
    def judged(self) -> tuple[str, ...]:
        """The names of the metrics that get a verdict in this case."""
        return tuple(dict.fromkeys(name or self.main_metric for name in self.spec.judge))

    @property
    def asked_metrics(self) -> list[str]:
        """The names of the metrics that the spec asks for in this case.

        The results must give each of them a value, or a reason why there is none.
        """
        named = [*self.judged, *map(str, self.spec.metrics)]
        return list(dict.fromkeys(named + ["adversarial_risk"] * bool(self.settings["delta"])))

    @property
    def rounding(self) -> float:
        """The magnitude below which a metric is treated as 0 plus floating-point error."""
        return 1e-12 * self.population.response_variance

    def scale_of(self, metric: str) -> float:
        """Return the scale against which a gap between simulation and theory in `metric` is judged.

        This is the magnitude of the claimed value. If that is 0, as the bias of least squares
        is, use a tenth of the parent metric (here the risk), or else of the response's variance.
        """
        claimed = self.theory.at_size | self.claim.at_size
        if abs(claimed[metric]) > self.rounding:
            return abs(claimed[metric])
        whole = abs(claimed.get(traits_of(metric).part_of or metric, 0.0))
        return (whole if whole > self.rounding else self.population.response_variance or 1.0) / 10

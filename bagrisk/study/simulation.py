"""What is simulated of a case: its trial, and the metrics that the trial measures."""

import math
from dataclasses import dataclass, replace
from functools import cached_property

from bagrisk.core.errors import SettingError
from bagrisk.core.reasons import Reason, Refusal
from bagrisk.core.user_code import UserCode
from bagrisk.limits.theories import why_undefined
from bagrisk.metrics import MEASURED, SECONDS, metrics_of
from bagrisk.montecarlo.trial import Trial, draws_for
from bagrisk.scenario import Scenario
from bagrisk.spec.cases import CaseSpec
from bagrisk.study.arguments import for_member, for_metric, with_params
from bagrisk.study.claims import TheoryClaim


@dataclass
class Simulation:
    """The simulation of a `scenario`. The `theory` gives it only the equivalent ridge.

    Attributes
    ----------
    chooses_best : whether a simulation, and not the theory, chooses the case's `best`.
    failure : why the replicates failed, once they have been run.
    """

    spec: CaseSpec
    scenario: Scenario
    theory: TheoryClaim
    chooses_best: bool = False
    failure: Reason | None = None

    @property
    def metrics(self) -> tuple[str, ...]:
        """The names of the metrics that it measures."""
        if not self.spec.is_simulated:
            return (SECONDS,) if self.spec.simulate else ()
        usual = [name for name in metrics_of(self.scenario) if name in MEASURED]
        return (*usual, *map(str, self._further_metrics))

    @cached_property
    def why_no_fit(self) -> Refusal | None:
        """Why it is not tried: the members are known to have no unique minimiser."""
        if self.chooses_best or not self.scenario.learner.needs_minimiser:
            return None
        with self.spec.errors_in_place():
            return why_undefined(self.scenario.at_size())

    @property
    def why_no_values(self) -> Reason | None:
        """Why it has no replicates at all: it was not tried, or it failed."""
        return self.why_no_fit.reason if self.why_no_fit else self.failure

    @cached_property
    def trial(self) -> Trial:
        settings, has_ridge = self.spec.settings, "ridge_equivalent" in self.theory.names
        ridge = self.theory.at_size.get("ridge_equivalent") if has_ridge else None
        with self.spec.errors_in_place():
            at_size = self.scenario.at_size()
            scenario = replace(self.scenario, population=at_size.population)
            if isinstance(settings["member"], UserCode):
                member = for_member(with_params(settings["member"], settings), settings, at_size)
                scenario = scenario.with_setting("code", member)
            further = tuple(self._with_arguments(each, at_size) for each in self._further_metrics)
        name = self.spec.name(n=scenario.population.n)
        return Trial(
            scenario, ridge, settings["seed"], draws_for(scenario), further=further, name=name
        )

    @property
    def _further_metrics(self) -> list[str | UserCode]:
        """The metrics that were asked for: ours if the case has them, and all of the user's."""
        ours = metrics_of(self.scenario)
        return [each for each in self.spec.metrics if isinstance(each, UserCode) or each in ours]

    def _with_arguments(self, metric: str | UserCode, at_size: Scenario) -> str | UserCode:
        if isinstance(metric, str):
            return metric
        if self.spec.settings["bags"] == math.inf:
            problem = f"{metric} is given every member, and so needs a finite bags"
            raise SettingError("metrics", problem)
        return for_metric(metric, self.spec.settings, at_size)

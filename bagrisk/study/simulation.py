"""The plan for simulating a case: its trial, and the metrics that the trial measures."""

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
    """The plan for simulating one case: the trial to run, and the metrics to measure.

    Attributes
    ----------
    spec, scenario : the case's settings, and the scenario that is built from them.
    theory : used only for the equivalent ridge penalty, which `ridge_distance2` needs.
    chooses_best : whether a simulation, and not the theory, tunes the settings that are `best`.
    failure : the reason why the replicates failed, if they have been run and did.
    """

    spec: CaseSpec
    scenario: Scenario
    theory: TheoryClaim
    chooses_best: bool = False
    failure: Reason | None = None

    @property
    def metrics(self) -> tuple[str, ...]:
        """The names of the metrics that are measured. A timed case has only `seconds`."""
        if not self.spec.is_simulated:
            return (SECONDS,) if self.spec.simulate else ()
        usual = [name for name in metrics_of(self.scenario) if name in MEASURED]
        return (*usual, *map(str, self._further_metrics))

    @cached_property
    def why_no_fit(self) -> Refusal | None:
        """The reason not to simulate the case: its members are known to have no unique minimiser.

        It is None if the case can be simulated.
        """
        if self.chooses_best or not self.scenario.learner.needs_minimiser:
            return None
        with self.spec.errors_in_place():
            return why_undefined(self.scenario.at_size())

    @property
    def why_no_values(self) -> Reason | None:
        """The reason why the case has no replicates (no defined fit, or a failed run), if so."""
        return self.why_no_fit.reason if self.why_no_fit else self.failure

    @cached_property
    def trial(self) -> Trial:
        """The `Trial` that the simulator runs: the case's problem, its seed and what to measure.

        The number of columns d is rounded to an integer.
        """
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
        """The metrics that the spec asks for beside the usual ones.

        They are the built-in ones that the scenario has, by name, and all the user's, as code.
        """
        ours = metrics_of(self.scenario)
        return [each for each in self.spec.metrics if isinstance(each, UserCode) or each in ours]

    def _with_arguments(self, metric: str | UserCode, at_size: Scenario) -> str | UserCode:
        if isinstance(metric, str):
            return metric
        if self.spec.settings["bags"] == math.inf:
            problem = f"{metric} is given every member, and so needs a finite bags"
            raise SettingError("metrics", problem)
        return for_metric(metric, self.spec.settings, at_size)

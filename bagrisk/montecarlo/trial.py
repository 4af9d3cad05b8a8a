"""A scenario to simulate, and which trials can share their work."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from bagrisk.core.user_code import UserCode
from bagrisk.metrics import MEASURED, SOURCES
from bagrisk.populations.population import Population
from bagrisk.populations.sample import DrawRequest
from bagrisk.scenario import Scenario

# An infinite ensemble is measured through two independent ones of this many members.
MEMBERS_PER_HALF = 25
FEW_MEMBERS = 10  # stand for any larger ensemble, where only a mean over replicates is wanted
LEAST_FOR_SOURCES = 4  # members; two would do, but leave the variance over the data noisy
# Signals and noise vectors per replicate: they cost little once a member is factorised.
DRAWS, MANY_DRAWS = 4, 32


@dataclass(frozen=True)
class Trial:
    """All that a replicate's value depends on. Its `repr` is its key in the cache.

    `ridge_distance2` is measured from plain ridge at the penalty `equivalent_ridge`. If it is
    `exact`, the mean over signals and noise is not sampled, which takes a fit that is linear in y.
    With `most_members`, an even number, no more than that are fitted, whatever the ensemble's size.
    `further` are the metrics that were asked for: ours by name, and a user's own as code.
    The trial of a path has an `equivalent_ridge` and a set of `columns` for each of its fits.
    """

    scenario: Scenario
    equivalent_ridge: float | tuple[float, ...] | None
    seed: int
    draws: int = DRAWS
    exact: bool = False
    most_members: int | None = None
    further: tuple[str | UserCode, ...] = ()
    name: str = field(default="", compare=False, repr=False)  # of its case, for messages

    @property
    def columns(self) -> tuple[str, ...]:
        """The metrics of a replicate, in order."""
        return (*MEASURED, *map(str, self.further)) * self.scenario.learner.fits

    @property
    def own_metrics(self) -> list[UserCode]:
        return [metric for metric in self.further if isinstance(metric, UserCode)]

    @property
    def user_code(self) -> list[UserCode]:
        return [*self.scenario.user_code, *self.own_metrics]

    @cached_property
    def members(self) -> int:
        """How many a replicate fits."""
        bags = 1 if self.scenario.has_equal_members else self.scenario.ensemble.bags
        needed = 2 * MEMBERS_PER_HALF if bags == math.inf else int(bags)
        return min(needed, self.most_members or needed)

    @property
    def members_for_sources(self) -> int:
        """How many more it fits to each of two training sets, if it splits the risk by source."""
        if not any(metric in SOURCES for metric in self.further):
            return 0
        return 1 if self.scenario.has_equal_members else max(self.members, LEAST_FOR_SOURCES)

    @property
    def fits_all_members(self) -> bool:
        return self.members == 1 or self.members == self.scenario.ensemble.bags

    @cached_property
    def request(self) -> DrawRequest:
        is_linear = self.scenario.learner.is_linear
        real_columns = (
            bool(self.own_metrics or self.members_for_sources)
            or not self.scenario.ignores_rotations
        )
        return DrawRequest(self.draws, self.exact, is_linear, real_columns)

    @cached_property
    def shared(self) -> Scenario:
        """A scenario that is equal for all trials whose members are the same fits.

        Only the fields named here may differ. Any other, now or added later, keeps two apart.
        """
        scenario = self.scenario
        population = scenario.population
        if scenario.is_linear_fit:
            population = population.unscaled()
        bags = self.members if scenario.learner.batch > 1 else 1
        return replace(scenario, population=population, delta=0.0).with_setting("bags", bags)

    def given_x(self) -> "Trial":
        """The trial that measures one fit: its exact mean given X if that exists, or one draw."""
        population = self.scenario.population
        has_mean = population.law.redraws_responses and population.noise_variance < math.inf
        if has_mean and self.scenario.is_linear_fit:
            ours = tuple(metric for metric in self.further if isinstance(metric, str))
            return replace(self, exact=True, further=ours)
        return replace(self, draws=1)


def draws_for(scenario: Scenario, *, many_for: int | None = None) -> int:
    """The signals and noise vectors of a replicate.

    With `many_for`, they are as many as are nearly free for that number of members.
    """
    if not scenario.population.law.redraws_responses:
        return 1
    if scenario.learner.is_linear is None:
        return DRAWS
    if scenario.is_linear_fit:
        return MANY_DRAWS if many_for else DRAWS
    return max(1, MANY_DRAWS // 2 // many_for) if many_for else 1


def by_sample(trials: Sequence[Trial]) -> dict[tuple[Population, DrawRequest], list[Trial]]:
    """The trials that share their data, in ascending order of d."""
    groups = defaultdict(list)
    for trial in sorted(trials, key=lambda trial: trial.scenario.population.d):
        groups[trial.shared.population, trial.request].append(trial)
    return groups


def by_members(trials: Sequence[Trial]) -> list[list[Trial]]:
    """The trials, which share their data, in groups whose members are the same fits."""
    groups = defaultdict(list)
    for trial in trials:
        groups[trial.shared].append(trial)
    return list(groups.values())

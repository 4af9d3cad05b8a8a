"""The trial, which is a scenario to simulate, and the grouping of trials that can share work."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from bagrisk.core.user_code import UserCode
from bagrisk.learners.ridge.path import RidgePath
from bagrisk.metrics import MEASURED, SOURCES, metrics_of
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
    """A scenario to simulate, with everything else that its replicates' values depend on.

    A trial's `repr` is its key in the cache. A *path* is a trial that fits several penalties at
    once. It has an `equivalent_ridge` and a set of `columns` for each penalty.

    Attributes
    ----------
    scenario, seed : the problem, and the seed of its random streams.
    equivalent_ridge : the penalty of the plain ridge fit that `ridge_distance2` is measured from.
    draws : the number of signals and noise vectors in each replicate.
    exact : whether the mean over signals and noise is exact, and not sampled. That needs a fit
        that is linear in y.
    most_members : if given, an even number that caps the members fitted, whatever `bags` is.
    further : the metrics that were asked for: built-in ones by name, and a user's own as code.
    name : the name of the trial's case, for messages.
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
        """The names of the metrics in one replicate's row of values, in order."""
        return (*MEASURED, *map(str, self.further)) * self.scenario.learner.fits

    @cached_property
    def built_in_metrics(self) -> tuple[str, ...]:
        """The names of the built-in metrics that the scenario has. The other columns are NaN."""
        return metrics_of(self.scenario)

    @cached_property
    def is_its_equivalent_ridge(self) -> bool:
        """Whether the ensemble is the very ridge fit that `ridge_distance2` is measured from."""
        penalty, ensemble = self.equivalent_ridge, self.scenario.ensemble
        if penalty is None or not self.scenario.has_equal_members:
            return False
        if ensemble.sampling.mixes_rows or (ensemble.law.values != 1).any():
            return False
        learner = self.scenario.learner
        own = learner.ridges if isinstance(learner, RidgePath) else self.scenario.value("ridge")
        return np.allclose(penalty, own, rtol=1e-9, atol=0)

    @property
    def own_metrics(self) -> list[UserCode]:
        return [metric for metric in self.further if isinstance(metric, UserCode)]

    @property
    def user_code(self) -> list[UserCode]:
        return [*self.scenario.user_code, *self.own_metrics]

    @cached_property
    def members(self) -> int:
        """The number of members that one replicate fits.

        It is less than the ensemble's size if that is infinite, if all members are identical, or if
        `most_members` caps it.
        """
        bags = 1 if self.scenario.has_equal_members else self.scenario.ensemble.bags
        needed = 2 * MEMBERS_PER_HALF if bags == math.inf else int(bags)
        return min(needed, self.most_members or needed)

    @property
    def members_for_sources(self) -> int:
        """The number of members fitted to each of two further training sets, to split the risk.

        It is 0 unless the trial measures the squared bias, or a variance over data or members.
        """
        if not any(metric in SOURCES for metric in self.further):
            return 0
        return 1 if self.scenario.has_equal_members else max(self.members, LEAST_FOR_SOURCES)

    @property
    def fits_all_members(self) -> bool:
        return self.members == 1 or self.members == self.scenario.ensemble.bags

    @cached_property
    def request(self) -> DrawRequest:
        """What the population must draw for one replicate, such as the number of responses y."""
        is_linear = self.scenario.learner.is_linear
        real_columns = (
            bool(self.own_metrics or self.members_for_sources)
            or not self.scenario.ignores_rotations
        )
        return DrawRequest(self.draws, self.exact, is_linear, real_columns)

    @cached_property
    def shared(self) -> Scenario:
        """The trial's scenario without the details that leave its members' fits unchanged.

        Trials with equal `shared` scenarios can reuse each other's fits. They may differ only in
        `delta`, in `bags` (unless members are fitted in batches), and in the scale of the signal
        and noise (for a linear fit). Any other field, even one added later, keeps them apart.
        """
        scenario = self.scenario
        population = scenario.population
        if scenario.is_linear_fit:
            population = population.unscaled()
        bags = self.members if scenario.learner.batch > 1 else 1
        return replace(scenario, population=population, delta=0.0).with_setting("bags", bags)

    def given_x(self) -> "Trial":
        """Return a variant of this trial whose metrics are conditional on the training matrix X.

        Each replicate then takes the exact mean over signal and noise where that is possible, and
        otherwise fits a single response y.
        """
        population = self.scenario.population
        has_mean = population.law.redraws_responses and population.noise_variance < math.inf
        if has_mean and self.scenario.is_linear_fit:
            ours = tuple(metric for metric in self.further if isinstance(metric, str))
            return replace(self, exact=True, further=ours)
        return replace(self, draws=1)


def draws_for(scenario: Scenario, *, many_for: int | None = None) -> int:
    """Return how many responses y to draw for each training matrix X, in simulating a scenario.

    Each response has its own signal and noise, and more of them give a steadier mean. Pass the
    number of members as `many_for` to get as many as add little to the cost of fitting those.
    """
    if not scenario.population.law.redraws_responses:
        return 1
    if scenario.learner.is_linear is None:
        return DRAWS
    if scenario.is_linear_fit:
        return MANY_DRAWS if many_for else DRAWS
    return max(1, MANY_DRAWS // 2 // many_for) if many_for else 1


def by_sample(trials: Sequence[Trial]) -> dict[tuple[Population, DrawRequest], list[Trial]]:
    """Group the trials (problems to simulate) that can be fitted to the same drawn data.

    Each key is a population and what must be drawn from it. The groups are in ascending order of d,
    and those that share their rows are neighbours, in ascending order of the fitted columns.
    """
    places: dict[object, int] = {}

    def order(trial: Trial) -> tuple[int, int, int]:
        population = trial.shared.population
        place = places.setdefault((population.before_features, trial.request), len(places))
        return population.d, place, population.fitted_columns

    groups = defaultdict(list)
    for trial in sorted(trials, key=order):
        groups[trial.shared.population, trial.request].append(trial)
    return groups


def by_members(trials: Sequence[Trial]) -> list[list[Trial]]:
    """Group trials (problems to simulate) so that each group's members need fitting only once.

    The trials must share their data. Those in a group differ only in ways that leave a member's fit
    unchanged, such as the number of members.
    """
    groups = defaultdict(list)
    for trial in trials:
        groups[trial.shared].append(trial)
    return list(groups.values())

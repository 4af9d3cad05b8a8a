"""A scenario to simulate, and which trials can share their work."""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

from bagrisk.core.streams import Streams
from bagrisk.ensembles.bag import Member
from bagrisk.ensembles.column_samplings import COLUMN_SAMPLINGS, DENSE
from bagrisk.ensembles.samplings import Sampling
from bagrisk.scenario import Population, Scenario

# An infinite ensemble is measured through two independent ones of this many members.
MEMBERS_PER_HALF = 25
FEW_MEMBERS = 10  # stand for any larger ensemble, where only a mean over replicates is wanted
# Signals and noise vectors per replicate: they cost little once a member is factorised.
DRAWS, MANY_DRAWS = 4, 32
MOST_KEPT_WEIGHTS = 100_000


@dataclass(frozen=True)
class Trial:
    """All that a replicate's value depends on. Its `repr` is its key in the cache.

    `ridge_distance2` is measured from plain ridge at the penalty `equivalent_ridge`. If it is
    `exact`, the mean over signals and noise is not sampled, which takes a fit that is linear in y.
    With `most_members`, an even number, no more than that are fitted, whatever the ensemble's size.
    """

    scenario: Scenario
    equivalent_ridge: float | None
    seed: int
    draws: int = DRAWS
    exact: bool = False
    most_members: int | None = None

    @property
    def members(self) -> int:
        """How many a replicate fits."""
        needed = members_needed(self.scenario)
        return min(needed, self.most_members or needed)

    @property
    def fits_per_member(self) -> int:
        """For a user's own, which is also tested for being linear in y."""
        return 2 * self.draws + 1 if self.scenario.population.response == "linear" else self.draws

    @property
    def fits_all_members(self) -> bool:
        return self.members == 1 or self.members == self.scenario.estimator.bags

    def given_x(self) -> "Trial":
        """The trial that measures one fit: its exact mean given X if that exists, or one draw."""
        if self.scenario.is_linear_fit and self.scenario.noise_variance < math.inf:
            return replace(self, exact=True)
        return replace(self, draws=1)


def draws_for(scenario: Scenario, *, many_for: int | None = None) -> int:
    """The signals and noise vectors of a replicate.

    With `many_for`, they are as many as are nearly free for that number of members.
    """
    if scenario.estimator.objective is not None:
        return DRAWS
    if scenario.is_linear_fit:
        return MANY_DRAWS if many_for else DRAWS
    return max(1, MANY_DRAWS // 2 // many_for) if many_for else 1


def by_population(trials: Sequence[Trial]) -> dict[Population, list[Trial]]:
    """The trials that share their data, in ascending order of d."""
    groups = defaultdict(list)
    for trial in sorted(trials, key=lambda trial: trial.scenario.population.d):
        groups[trial.scenario.population].append(trial)
    return groups


def by_members(trials: Sequence[Trial]) -> dict[Scenario, list[Trial]]:
    """The trials whose members are the same fits, under a scenario that stands for them all.

    Only the fields named here may differ. Any other, now or added later, keeps two trials apart.
    """
    groups = defaultdict(list)
    for trial in trials:
        scenario = trial.scenario
        shared = replace(scenario, estimator=replace(scenario.estimator, bags=1), delta=0.0)
        if scenario.is_linear_fit:  # it scales to any signal and noise
            shared = replace(shared, r=1.0, sigma=1.0)
        elif scenario.estimator.objective is None:
            # Members that are solved in one batch change each other's last digits.
            shared = replace(shared, estimator=replace(shared.estimator, bags=trial.members))
        groups[shared].append(trial)
    return groups


def members_needed(scenario: Scenario) -> int:
    """How many members a replicate solves."""
    estimator = scenario.estimator
    if estimator.members_are_alike and not scenario.population.draws_features_anew:
        return 1
    return 2 * MEMBERS_PER_HALF if estimator.bags == math.inf else int(estimator.bags)


def draw_members(scenario: Scenario, streams: Streams) -> Iterator[Member]:
    """Endless members, of which every ensemble takes the first."""
    return _with_columns(_draw_rows(scenario, streams), scenario, streams)


def _draw_rows(scenario: Scenario, streams: Streams) -> Iterator[Member]:
    sampling, n = scenario.estimator.sampling, scenario.population.n
    rng = streams.named("members", n, sampling.stream_name)
    while True:
        yield sampling.member(rng, n)


def _with_columns(
    members: Iterable[Member], scenario: Scenario, streams: Streams
) -> Iterator[Member]:
    """Each draws its columns independently of its rows."""
    estimator, d = scenario.estimator, scenario.population.fitted_columns
    if not estimator.takes_columns:
        yield from members
        return
    name, share = estimator.column_sampling, estimator.column_share
    rng = streams.named("own columns", d, name)
    for member in members:
        taken: Any = COLUMN_SAMPLINGS[name](rng, d, share)
        yield (
            replace(member, column_sketch=taken)
            if name in DENSE
            else replace(member, columns=taken)
        )


class SharedMembers:
    """The first members of one replicate, drawn once for all the cases of a sweep."""

    def __init__(self, streams: Streams) -> None:
        self.streams = streams
        self._drawn: dict[tuple[Sampling, int], list[Member]] = {}

    def first(self, scenario: Scenario, count: int) -> Iterable[Member]:
        key = sampling, n = scenario.estimator.sampling, scenario.population.n
        rows: Iterable[Member] = islice(_draw_rows(scenario, self.streams), count)
        if not sampling.mixes_rows and count * n <= MOST_KEPT_WEIGHTS:
            if len(self._drawn.get(key, ())) < count:
                self._drawn[key] = list(rows)
            rows = self._drawn[key][:count]
        return _with_columns(rows, scenario, self.streams)

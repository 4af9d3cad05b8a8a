"""Joining the trials that differ only in a penalty into one trial, a *path*, that fits them all.

A path's learner holds all its penalties, so its key in the cache does too. Which trials are joined
follows from the request alone, and never from the cache or the machine. A run therefore resumes to
the same bytes, and finished replicates of other paths, or of lone penalties, are not mixed in.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from bagrisk.metrics import OF_LEVERAGES
from bagrisk.montecarlo.cost import operations, peak_bytes, quickest_operations
from bagrisk.montecarlo.trial import Trial

MOST_ADDED_BYTES = 2.5e8  # a path may hold this much more than a lone trial, or twice as much
LARGEST_SHARE = 0.8  # of the work; for less gain, it is better that each is cached on its own


def paths_of(reps: Mapping[Trial, int]) -> dict[Trial, list[Trial]]:
    """Return the paths worth running, each with the trials that it replaces, by ascending penalty.

    A path is one trial that fits several values of a penalty at once. It is used where that saves
    work. Its trials must need similar numbers of replicates, since it runs the largest of those.
    """
    paths: dict[Trial, list[Trial]] = {}
    joined: set[Trial] = set()
    names = {name for trial in reps for name in trial.scenario.learner.penalties}
    for name in sorted(names):
        groups = defaultdict(list)
        for trial, count in reps.items():
            if _can_join(trial, name) and trial not in joined:
                has_reference = trial.equivalent_ridge is not None
                others = replace(
                    trial, scenario=trial.scenario.with_setting(name, 0.0), equivalent_ridge=None
                )
                groups[others, has_reference, count.bit_length()].append(trial)
        for group in groups.values():
            for trials in _in_pieces(group, name):
                path = path_of(trials, name)
                if operations([path]) < LARGEST_SHARE * quickest_operations(trials):
                    paths[path] = trials
                    joined.update(trials)
    return paths


def _can_join(trial: Trial, name: str) -> bool:
    """Return whether a trial can be fitted together with others at other values of a penalty.

    The learner must have the penalty `name`. Its value must be finite, as must that of any ridge
    fit that the ensemble is compared with. A trial that measures a user's metric, or the sources of
    the risk, needs fits of its own.
    """
    if (
        name not in trial.scenario.learner.penalties
        or trial.own_metrics
        or trial.members_for_sources
    ):
        return False
    return math.inf not in (trial.scenario.value(name), trial.equivalent_ridge)


def _in_pieces(group: list[Trial], name: str) -> Iterator[list[Trial]]:
    """Split trials that differ only in the penalty `name` into lists to be fitted together.

    Each list is in ascending order of penalty, and short enough for its fits to be held in memory
    at once. It has at least two trials: a single trial that is left over is not yielded.
    """
    if len(group) == 1:
        return
    trials = sorted(group, key=lambda trial: trial.scenario.value(name))
    alone = peak_bytes(trials[0])
    added = peak_bytes(path_of(trials, name)) - alone
    length = math.ceil(len(trials) / math.ceil(max(added / max(MOST_ADDED_BYTES, alone), 1)))
    for start in range(0, len(trials) - 1, length):
        if length > 1:
            yield trials[start : start + length]


def path_of(trials: Sequence[Trial], name: str) -> Trial:
    """Return one trial, a path, that fits all the `trials` at once.

    The trials must differ only in the penalty `name`, and be in ascending order of it.
    """
    first, values = trials[0], tuple(trial.scenario.value(name) for trial in trials)
    learner = first.scenario.learner.along(name, values)
    if learner.has_leverages:
        asked: dict[str, Any] = {
            "finds_slack": any(metric in OF_LEVERAGES for metric in first.further),
            "leaves_out": "loo_error" in first.further,
        }
        learner = replace(learner, **asked)
    references: Any = tuple(trial.equivalent_ridge for trial in trials)
    scenario = replace(first.scenario, learner=learner)
    return replace(
        first, scenario=scenario, equivalent_ridge=None if None in references else references
    )

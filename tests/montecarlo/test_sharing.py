"""No field of a scenario can be forgotten: by the cache, by shared fits, or by a theory."""

from dataclasses import dataclass, fields, replace

import numpy as np
import pytest

from bagrisk.core.user_code import UserCode
from bagrisk.ensembles.samplings import Bernoulli
from bagrisk.execution import cache
from bagrisk.execution.tasks import plan_tasks
from bagrisk.learners.losses import Huber
from bagrisk.learners.user import UserMember
from bagrisk.limits.theories import why_no_theory
from bagrisk.montecarlo.replicate import run_replicate
from bagrisk.montecarlo.trial import Trial, by_members, members_needed
from bagrisk.populations.activations import ACTIVATIONS
from bagrisk.populations.features import RandomFeatures
from bagrisk.populations.noises import Student
from bagrisk.populations.signals import TopSignal
from bagrisk.scenario import Estimator, Population, Scenario
from tests.scenarios import blocks, features, profile, scenario

MEMBER = UserMember(UserCode("shrunk", lambda X, y, weights: X.T @ (weights * y) / 50))
CLASSES = profile(np.arange(1.0, 49).reshape(2, 24))
# Another value for every field. A field that is added must be given one here.
OTHER = {
    Trial: {"equivalent_ridge": 0.9, "seed": 1, "draws": 5, "exact": True, "most_members": 2},
    Scenario: {"r": 2.0, "sigma": 0.5, "delta": 0.3},
    Estimator: {
        "sampling": Bernoulli(0.8),
        "bags": 2,
        "ridge": 0.5,
        "objective": MEMBER,
        "column_share": 0.5,
        "column_sampling": "gaussian",
        "loss": Huber(0.5),
        "lasso": 0.2,
    },
    Population: {
        "n": 14,
        "gamma": 3.0,
        "covariance": blocks(2, 1),
        "signal": TopSignal(1),
        "entries": "student",
        "profile": CLASSES,
        "test_profile": CLASSES,
        "features": features(1.0),
        "response": "logistic",
        "noise": Student(3),
    },
    RandomFeatures: {
        "width": 1.5,
        "activation": ACTIVATIONS["relu"],
        "surrogate": True,
        "weight_profile": CLASSES,
        "test_n": 9,
        "feature_draw": "independent",
    },
}
PATHS = {
    Trial: [],
    Scenario: ["scenario"],
    Estimator: ["scenario", "estimator"],
    Population: ["scenario", "population"],
    RandomFeatures: ["scenario", "population", "features"],
}
PARTS = {"scenario", "population", "estimator"}


def changed(thing, path, name, value):
    if not path:
        return replace(thing, **{name: value})
    return replace(thing, **{path[0]: changed(getattr(thing, path[0]), path[1:], name, value)})


@pytest.mark.parametrize(
    ("part", "name"),
    [(part, field.name) for part in OTHER for field in fields(part) if field.name not in PARTS],
)
@pytest.mark.parametrize(
    "objective",
    [
        None,
        UserMember(UserCode("soft", lambda X, y, w, ridge: np.tanh(X.T @ (w * y) / (1 + ridge)))),
    ],
)
def test_each_field_changes_the_key_and_shares_no_fit_wrongly(part, name, objective):
    has_features = part is RandomFeatures or name == "test_profile"
    base = scenario(2, n=12, bags=3, ridge=0.1, features=features(0.5) if has_features else None)
    first = changed(Trial(base, 0.4, 0), PATHS[Estimator], "objective", objective)
    if name in ("equivalent_ridge", "exact", "loss", "lasso"):  # a user's member has none of these
        first = Trial(base, 0.4, 0)
    second = changed(first, PATHS[part], name, OTHER[part][name])
    assert cache._key(first) != cache._key(second)

    tasks = plan_tasks({first: 1, second: 1}, {first: (), second: ()})
    together = {t: row[0] for task in tasks for t, row in zip(task.trials, task.run(), strict=True)}
    for trial in (first, second):
        assert np.array_equal(together[trial], run_replicate([trial], 0)[0], equal_nan=True)
    assert not np.array_equal(together[first], together[second], equal_nan=True)


@dataclass(frozen=True)
class LaterEstimator(Estimator):
    momentum: float = 0.0


def test_a_field_that_is_added_later_is_safe_by_default():
    base = scenario(2, sampling="none", bags=5)
    one, other = (
        replace(base, estimator=LaterEstimator(**vars(base.estimator), momentum=value))
        for value in (0.0, 0.9)
    )
    assert why_no_theory(one) is None
    assert "does not cover this momentum" in why_no_theory(other).problem
    assert len(by_members([Trial(one, 0.0, 0), Trial(other, 0.0, 0)])) == 2
    assert (members_needed(base), members_needed(other)) == (1, 5)

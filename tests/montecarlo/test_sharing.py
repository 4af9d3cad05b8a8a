"""No field of a scenario can be forgotten: by the cache, by shared fits, or by a theory."""

from dataclasses import dataclass, fields, replace

import numpy as np
import pytest

from bagrisk.core.arrays import Frozen
from bagrisk.core.streams import Streams
from bagrisk.core.user_code import UserCode
from bagrisk.ensembles.ensemble import Ensemble
from bagrisk.ensembles.samplings import Bernoulli, GaussianSketch
from bagrisk.execution import cache
from bagrisk.execution.tasks import plan_tasks
from bagrisk.learners.convex.learner import Convex
from bagrisk.learners.losses import Huber
from bagrisk.learners.ridge.learner import Ridge
from bagrisk.learners.user import UserLearner
from bagrisk.linalg import cholesky
from bagrisk.montecarlo.cost import operations
from bagrisk.montecarlo.replicate import run_replicate
from bagrisk.montecarlo.trial import Trial, by_members
from bagrisk.populations.activations import ACTIVATIONS
from bagrisk.populations.covariances import Autoregressive
from bagrisk.populations.features import RandomFeatures
from bagrisk.populations.linear_model import LinearModel
from bagrisk.populations.neurons import Neurons
from bagrisk.populations.noises import Student
from bagrisk.populations.signals import RANDOM_SIGNAL, BlockSignal, GivenSignal, TopSignal
from bagrisk.scenario import Scenario
from tests.scenarios import blocks, features, profile, scenario, why_no_theory

CLASSES = profile(np.arange(1.0, 49).reshape(2, 24))
# Another value for every field. A field that is added must be given one here.
OTHER = {
    Trial: {
        "equivalent_ridge": 0.9,
        "seed": 1,
        "draws": 5,
        "exact": True,
        "most_members": 2,
        "further": ("df",),
    },
    Scenario: {"delta": 0.3},
    Ensemble: {
        "sampling": Bernoulli(0.8),
        "bags": 2,
        "column_share": 0.5,
        "column_sampling": "gaussian",
    },
    Ridge: {"ridge": 0.5, "intercept": True},
    Convex: {"ridge": 0.5, "loss": Huber(0.5), "lasso": 0.2, "intercept": True},
    UserLearner: {"code": UserCode("shrunk", lambda X, y, w: X.T @ (w * y) / 50), "ridge": 0.5},
    LinearModel: {
        "r": 2.0,
        "sigma": 0.5,
        "n": 14,
        "gamma": 3.0,
        "covariance": blocks(2, 1),
        "signal": TopSignal(1),
        "entries": "student",
        "profile": CLASSES,
        "new_rows": blocks(1, 3),
        "test_signal": GivenSignal(Frozen(np.arange(24.0))),
        "link": ACTIVATIONS["relu"],
        "test_n": 9,
        "features": features(1.0),
        "response": "logistic",
        "noise": Student(3),
    },
    RandomFeatures: {
        "width": 1.5,
        "activation": ACTIVATIONS["relu"],
        "surrogate": True,
        "weight_profile": CLASSES,
        "feature_draw": "independent",
    },
}
PATHS = {
    Trial: [],
    Scenario: ["scenario"],
    Ensemble: ["scenario", "ensemble"],
    LinearModel: ["scenario", "population"],
    **{learner: ["scenario", "learner"] for learner in (Ridge, Convex, UserLearner)},
    RandomFeatures: ["scenario", "population", "features"],
}
PARTS = {"scenario", "population", "ensemble", "learner"}
LABELS = {"name", "equivalent"}  # these change no simulation
SOFT = UserCode("soft", lambda X, y, w, ridge: np.tanh(X.T @ (w * y) / (1 + ridge)))
LEARNERS = {Ridge: Ridge(0.1), Convex: Convex(0.1, Huber(1.0)), UserLearner: UserLearner(SOFT, 0.1)}


def changed(thing, path, name, value):
    if not path:
        return replace(thing, **{name: value})
    return replace(thing, **{path[0]: changed(getattr(thing, path[0]), path[1:], name, value)})


@pytest.mark.parametrize(
    ("part", "name"),
    [
        (part, field.name)
        for part in OTHER
        for field in fields(part)
        if field.name not in PARTS | LABELS
    ],
)
@pytest.mark.parametrize("learner", LEARNERS)
def test_each_field_changes_the_key_and_shares_no_fit_wrongly(part, name, learner):
    has_features = part is RandomFeatures or name == "test_n"
    base = scenario(2, n=12, bags=3, ridge=0.1, features=features(0.5) if has_features else None)
    if name == "test_signal":
        base = changed(base, ["population"], "signal", TopSignal(1))
    if name in ("equivalent_ridge", "exact"):  # only least squares has these
        learner = Ridge
    first = Trial(replace(base, learner=LEARNERS.get(part) or LEARNERS[learner]), 0.4, 0)
    second = changed(first, PATHS[part], name, OTHER[part][name])
    assert cache._key(first) != cache._key(second)

    tasks = plan_tasks({first: 1, second: 1}, {first: (), second: ()})
    together = {t: row[0] for task in tasks for t, row in zip(task.trials, task.run(), strict=True)}
    for trial in (first, second):
        assert np.array_equal(together[trial], run_replicate([trial], 0)[0], equal_nan=True)
    assert not np.array_equal(together[first], together[second], equal_nan=True)


@dataclass(frozen=True)
class LaterEnsemble(Ensemble):
    momentum: float = 0.0


def test_a_field_that_is_added_later_is_safe_by_default():
    base = scenario(2, sampling="none", bags=5)
    one, other = (
        replace(base, ensemble=LaterEnsemble(**vars(base.ensemble), momentum=value))
        for value in (0.0, 0.9)
    )
    assert why_no_theory(one) is None
    assert "does not cover this momentum" in why_no_theory(other).problem
    trials = [Trial(found, 0.0, 0) for found in (one, other)]
    assert len(by_members(trials)) == 2
    assert [trial.members for trial in trials] == [1, 5]


class LaterLoss(Huber):
    pass


class LaterNoise(Student):
    pass


class LaterSignal(TopSignal):
    pass


@pytest.mark.parametrize(
    "later",
    [
        {"loss": LaterLoss(1.0)},
        {"noise": LaterNoise(5)},
        {"signal": LaterSignal(100)},
        {"entries": "cauchy"},
        {"response": "poisson"},
        {"column_sampling": "hadamard"},
    ],
    ids=lambda later: next(iter(later)),
)
def test_a_value_that_is_added_later_has_no_theory(later):
    assert why_no_theory(scenario(2, ridge=0.1, **later)).setting in later


def test_dense_sketches_are_drawn_once_for_a_sweep_and_change_no_bit(monkeypatch):
    draws, draw = [], GaussianSketch.draw
    monkeypatch.setattr(GaussianSketch, "draw", lambda *given: draws.append(1) or draw(*given))
    trials = [
        Trial(scenario(gamma, theta, n=20, bags=3, sampling="gaussian"), None, 0)
        for theta in (0.4, 0.6, 0.8)
        for gamma in (0.3, 2)
    ]
    run_replicate(trials[:4], 0)
    assert len(draws) == 2 * 3
    alone = np.vstack([run_replicate([trial], 0) for trial in trials])
    assert np.array_equal(run_replicate(trials, 0), alone, equal_nan=True)


def counted(monkeypatch, owner, name):
    calls, function = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *a, **k: calls.append(a) or function(*a, **k))
    return calls


def assert_bits_as_alone(trials):
    alone = np.vstack([run_replicate([trial], 0) for trial in trials])
    assert np.array_equal(run_replicate(trials, 0), alone, equal_nan=True)
    assert np.array_equal(run_replicate(trials[::-1], 0), alone[::-1], equal_nan=True)


@pytest.mark.parametrize("sampling", ["bernoulli", "multinomial"])
@pytest.mark.parametrize("ridge", [0, 0.1])
@pytest.mark.parametrize("gamma", [0.2, 0.8, 1.5, 5])
def test_a_sweep_over_the_signal_factorises_each_member_once(monkeypatch, gamma, ridge, sampling):
    settings = {"n": 30, "bags": 6, "ridge": ridge, "sampling": sampling}
    signals = [RANDOM_SIGNAL, TopSignal(1), BlockSignal((0.0, 1.0))]
    found = [scenario(gamma, 0.7, covariance=blocks(2, 1), signal=s, **settings) for s in signals]
    trials = [Trial(each, 0.3, 0) for each in found]
    assert_bits_as_alone(trials)
    calls = counted(monkeypatch, cholesky, "factorise")
    run_replicate(trials[:1], 0)
    of_one = len(calls)
    run_replicate(trials, 0)
    assert len(calls) == 2 * of_one > 6


def test_factors_are_not_shared_between_penalties_weights_or_other_rows():
    trials = [
        Trial(scenario(gamma, 0.7, n=30, bags=4, sampling=kind, ridge=ridge, **other), None, 0)
        for gamma in (0.2, 1.5, 5)
        for kind in ("none", "exponential", "subsample")
        for ridge in (0, 0.1)
        for other in ({}, {"signal": TopSignal(1)}, {"noise": Student(5)})
    ]
    assert_bits_as_alone(trials)


def test_a_sweep_over_random_features_draws_its_rows_and_weights_once(monkeypatch):
    kinds = [
        features(width, activation, surrogate=surrogate)
        for width in (0.3, 4, 7, 15)
        for activation, surrogate in (("tanh", False), ("relu", False), ("tanh", True))
    ]
    kinds += [features(2, feature_draw="independent")]
    kinds += [features(2, weight_profile=profile(np.arange(1.0, 41).reshape(2, 20)))]
    trials = [Trial(scenario(1, n=20, bags=2, ridge=0.1, features=f), None, 0) for f in kinds]
    assert_bits_as_alone(trials)
    streams = counted(monkeypatch, Streams, "common")
    run_replicate(trials[:-2], 0)
    names = [call[1] for call in streams]
    assert [names.count(name) for name in ("rows", "test rows", "weights")] == [1, 1, 1]


def test_features_in_single_and_in_double_precision_share_no_inputs():
    kinds = [features(width, name) for width in (2, 5) for name in ("tanh", "identity")]
    assert_bits_as_alone([Trial(scenario(10, n=30, features=kind), None, 0) for kind in kinds])


def test_the_neurons_have_the_weights_of_one_plain_draw():
    streams, rows = Streams(0, 0), np.random.default_rng(0).standard_normal((7, 5))
    neurons, whole = (
        Neurons(7, 5, streams, 0),
        streams.named("weights", 5).standard_normal((300, 5)),
    )
    for m in (3, 200, 129, 300):
        assert np.allclose(neurons.inputs(rows, "training", m), rows @ whole[:m].T / 5**0.5)


def test_a_slow_draw_of_random_features_stays_in_one_task():
    kinds = [features(1.5, surrogate=surrogate) for surrogate in (False, True)]
    trials = [Trial(scenario(2.5, n=2400, features=kind), None, 0) for kind in kinds]
    (task,) = plan_tasks(dict.fromkeys(trials, 1), dict.fromkeys(trials, ()))
    assert task.operations < 0.7 * sum(operations([trial]) for trial in trials)


def test_cases_with_other_eigenvectors_are_run_apart():
    """Together, each replicate would push the others' eigenvectors out of their cache."""
    trials = [Trial(scenario(gamma, covariance=Autoregressive(0.5)), None, 0) for gamma in (1, 2)]
    assert len(plan_tasks(dict.fromkeys(trials, 1), dict.fromkeys(trials, ()))) == 2

"""Short ways to write scenarios."""

from dataclasses import replace
from importlib.resources import files

import numpy as np

from bagrisk.commands.python_specs import python_spec
from bagrisk.core.arrays import Frozen
from bagrisk.ensembles.ensemble import Ensemble
from bagrisk.ensembles.samplings import SAMPLINGS, Discrete, named_sampling
from bagrisk.learners.convex.learner import Convex
from bagrisk.learners.losses import SQUARED
from bagrisk.learners.ridge.learner import Ridge
from bagrisk.limits.theories import find_theory, limit_of
from bagrisk.linalg.design import Design
from bagrisk.populations.activations import ACTIVATIONS
from bagrisk.populations.covariances import IDENTITY, Blocks
from bagrisk.populations.features import RandomFeatures
from bagrisk.populations.linear_model import LinearModel
from bagrisk.populations.noises import GAUSSIAN
from bagrisk.populations.profiles import Profile
from bagrisk.populations.sample import DrawRequest
from bagrisk.populations.signals import RandomSignal
from bagrisk.populations.table import Table
from bagrisk.scenario import Scenario
from bagrisk.study.study import Study

SKEWED = Discrete((0.0, 0.5, 4.0), (0.3, 0.5, 0.2))
EVERY_SAMPLING = [*(named_sampling(name, 0.6) for name in SAMPLINGS), SKEWED]

ERRORS = ("risk", "bias", "variance", "test_error", "train_error")
TWINS = [[0.1, 0.2, 0.3, 0.4]] * 2
# X, y, the penalty nλ, and the right coefficients.
ILL_CONDITIONED = [
    ([[1, 0, 0], [0, 1e-7, 0]], [1, 1], 0, [1, 1e7, 0]),
    ([[1, 0, 0], [0, 1e-9, 0]], [1, 1], 0, [1, 1e9, 0]),
    *[(TWINS, [1, 3], penalty, [2 / 3, 4 / 3, 2, 8 / 3]) for penalty in (0, 1e-16, 1e-15)],
]


def why_no_theory(case):
    """The first objection of the nearest theory, or None if some theory covers the scenario."""
    return next(iter(find_theory(case)[1]), None)


def blocks(*values):
    return Blocks(tuple(map(float, values)), (1 / len(values),) * len(values))


def profile(variances, shares=None, tile=1):
    classes = len(variances)
    return Profile(Frozen(variances), tuple(shares or [1 / classes] * classes), tile)


def mnist():
    table = np.loadtxt(files("bagrisk.data") / "mnist_class_variances.csv", delimiter=",")
    return profile(table / table.mean(axis=1, keepdims=True))


def features(width, activation="tanh", **others):
    return RandomFeatures(width, ACTIVATIONS[activation], **others)


def scenario(
    gamma=None,
    theta=0.6,
    *,
    sampling="bernoulli",
    bags=1,
    ridge=0.0,
    r=1.0,
    sigma=1.0,
    delta=0.0,
    n=400,
    covariance=IDENTITY,
    signal=None,
    entries="gaussian",
    profile=None,
    test_profile=None,
    features=None,
    column_share=1.0,
    column_sampling="subsample",
    loss=SQUARED,
    lasso=0.0,
    response="linear",
    noise=GAUSSIAN,
):
    if isinstance(sampling, str):
        sampling = named_sampling(sampling, theta)
    population = LinearModel(
        n,
        gamma or profile.d / n,
        r,
        sigma,
        covariance,
        signal or RandomSignal(),
        entries,
        profile,
        test_profile or profile,
        response,
        noise,
        features=features,
        test_n=features and 500,
    )
    ensemble = Ensemble(sampling, bags, column_share, column_sampling)
    return Scenario(population, ensemble, Convex(ridge, loss, lasso).simplified(), delta)


def study_of(spec, **settings):
    return Study(python_spec(spec, settings))


def bags_of(found, streams):
    return found.ensemble.draw(streams, found.population.n, found.population.d)


def sample_of(found, streams):
    """With four signals and four noise vectors, as least squares gets it."""
    return found.population.draw(DrawRequest(4, is_linear=True, real_columns=False), streams)


def bagged_coefficients(x, y, bags, ridge=0.0):
    means = Ridge(ridge).fit_ensembles(Design(x), np.asarray(y, float), bags, [len(bags)])
    return means[len(bags)].slopes


def limits(*args, **settings):
    return limit_of(scenario(*args, **settings)).metrics


def on_table(data, n, *, kernel=None, features=None, intercept=True, **settings):
    """A scenario on a table. The other settings are those of `scenario`."""
    made_up = scenario(1, response="logistic", **settings)
    table = Table(n, data.x.array.shape[1] / n, data, kernel, features=features)
    return Scenario(table, made_up.ensemble, replace(made_up.learner, intercept=intercept))

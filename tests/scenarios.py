"""Short ways to write scenarios."""

from importlib.resources import files

import numpy as np

from bagrisk.core.arrays import Frozen
from bagrisk.ensembles.samplings import SAMPLINGS, Discrete, named_sampling
from bagrisk.learners.losses import SQUARED
from bagrisk.limits.theories import limit_of
from bagrisk.populations.activations import ACTIVATIONS
from bagrisk.populations.covariances import IDENTITY, Blocks
from bagrisk.populations.features import RandomFeatures
from bagrisk.populations.noises import GAUSSIAN
from bagrisk.populations.profiles import Profile
from bagrisk.populations.signals import RandomSignal
from bagrisk.scenario import Estimator, Population, Scenario

SKEWED = Discrete((0.0, 0.5, 4.0), (0.3, 0.5, 0.2))
EVERY_SAMPLING = [*(named_sampling(name, 0.6) for name in SAMPLINGS), SKEWED]

TWINS = [[0.1, 0.2, 0.3, 0.4]] * 2
# X, y, the penalty nλ, and the right coefficients.
ILL_CONDITIONED = [
    ([[1, 0, 0], [0, 1e-7, 0]], [1, 1], 0, [1, 1e7, 0]),
    ([[1, 0, 0], [0, 1e-9, 0]], [1, 1], 0, [1, 1e9, 0]),
    *[(TWINS, [1, 3], penalty, [2 / 3, 4 / 3, 2, 8 / 3]) for penalty in (0, 1e-16, 1e-15)],
]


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
    population = Population(
        n,
        gamma or profile.d / n,
        covariance,
        signal or RandomSignal(),
        entries,
        profile,
        test_profile or profile,
        features,
        response,
        noise,
    )
    return Scenario(
        population,
        Estimator(sampling, bags, ridge, None, column_share, column_sampling, loss, lasso),
        r,
        sigma,
        delta,
    )


def limits(*args, **settings):
    return limit_of(scenario(*args, **settings)).metrics

"""Estimates of how far a simulation with true random features can lie from its limit.

The limit takes the input of each neuron (random feature) to be Gaussian, with one variance for all
rows of a class, and the non-linear part of the features to be independent noise. Both need that
input to be a sum over many columns, which are counted as d_eff = (Σ_j S_j)²/Σ_j S_j², where
column j adds the variance S_j. As a share of the risk, the gap reaches about

    2 min(m, 6n)/d_eff² + e⁵/(9 d_eff)

The first term is for products of two coordinates: there are only d_eff² of them, and a large fit
learns them. Members with features of their own count all of those in m. The second is for the
spread of the rows' lengths, which the activation magnifies by its elasticity e: 0 for the sign, 1
for relu and 3 for the cube. The form is reasoned, and the constants are fitted to simulations;
`benchmarks/feature_gap.py` checks them on others.
"""

import numpy as np
from numpy.polynomial import hermite_e

from bagrisk.core.arrays import Array
from bagrisk.core.reasons import Refusal
from bagrisk.limits.linear_model import LinearScenario
from bagrisk.limits.mixture import mixture_of
from bagrisk.populations.activations import Activation
from bagrisk.populations.linear_model import LinearModel

LARGEST_GAP = 0.25
WIDEST_THAT_MATTERS = 6  # features per row; a wider fit is already close to its kernel's


def feature_gap(scenario: LinearScenario) -> float:
    """Return about how far true random features can miss their limit, as a share of the risk.

    It is 0 with no features, with linear features, and with the surrogate.
    """
    population, features = scenario.population, scenario.population.features
    if features is None or features.surrogate or features.activation.degree == 1:
        return 0.0
    mixture, coordinates = mixture_of(population), effective_coordinates(population)
    variances = np.vstack([mixture.train.inputs, mixture.test.inputs])
    elasticity = _elasticity(features.activation, np.sqrt(variances[variances > 0]))
    draws = scenario.ensemble.bags if features.feature_draw == "independent" else 1
    learnt = min(draws * features.width, WIDEST_THAT_MATTERS) * population.n
    return 2 * learnt / coordinates**2 + elasticity**5 / (9 * coordinates)


def unfitted_mean(scenario: LinearScenario) -> float:
    """Return the size of a bias at finite n that arises if random features have a nonzero mean.

    Features with a mean μ, as relu has, give a bag one eigenvalue s = θαmμ² that grows with the
    width. Fitting along it adds up to Var(y)/n · (s/(s + λ))² to the error. While s is below λ
    that does not fall with n, and looks like a shift of the limit. The result is the amount by
    which that term falls short of Var(y)/n.
    """
    population, ensemble, ridge = scenario.population, scenario.ensemble, scenario.value("ridge")
    features = population.features
    if features is None or features.surrogate or ridge == 0:
        return 0.0
    mixture = mixture_of(population)
    deviations = np.sqrt(mixture.train.inputs.ravel())
    nodes, masses = hermite_e.hermegauss(40)
    means = features.activation(np.outer(deviations, nodes)) @ masses / masses.sum()
    if (square := float(np.mean(means**2))) < 1e-20:  # an odd activation
        return 0.0
    spike = ensemble.theta * ensemble.column_share * features.width * population.n * square
    fitted = spike / (spike + ridge)
    return scenario.population.response_variance / population.n * (1 - fitted**2)


def why_features_miss_limit(scenario: LinearScenario) -> Refusal | None:
    """Return why a simulation of these random features would lie too far from the limit, or None.

    If there is such a reason, the limit is not reported.
    """
    if feature_gap(scenario) <= LARGEST_GAP:
        return None
    count = effective_coordinates(scenario.population)
    return Refusal(
        "features",
        f"with about {count:.0f} effective coordinates, true features "
        f"can miss the limit by more than {LARGEST_GAP:.0%}; simulate measures them, and "
        "features: surrogate gives the limit",
    )


def effective_coordinates(population: LinearModel) -> float:
    """Return how many columns in effect add up to the input of a neuron (a random feature).

    The count is (Σ_j S_j)²/Σ_j S_j², where column j adds the variance S_j to the input. With
    several classes of rows or of neurons, the least count of any pair of classes is returned.
    """
    return mixture_of(population).effective_coordinates * population.n


def _elasticity(activation: Activation, deviations: Array) -> float:
    """Return how steeply the variance of the activation f grows with that of its input.

    It is the largest |d log Var f(τz)/d log τ²| over the `deviations` τ, for a standard normal z.
    """

    def variance(tau: Array) -> Array:
        slope, chaos = activation.split(tau)
        return (slope * tau) ** 2 + chaos

    step = 1.02
    growth = np.log(variance(deviations * step) / variance(deviations / step))
    return float(np.abs(growth).max() / (4 * np.log(step)))

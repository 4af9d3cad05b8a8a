"""The limit of any scenario, and how far it is from the interpolation threshold."""

from bagrisk.limits.limit import Limit
from bagrisk.limits.linear import linear_limit
from bagrisk.limits.mixture import mixture_of
from bagrisk.limits.profiled import profiled_limit
from bagrisk.limits.spectrum import spectrum_of
from bagrisk.model.scenario import Population, Scenario


def limit_of(scenario: Scenario) -> Limit:
    return linear_limit(scenario) if scenario.population.is_plain else profiled_limit(scenario)


def threshold_theta(population: Population) -> float:
    """The θ at which a bag has as many rows as the features have directions."""
    return (spectrum_of if population.is_plain else mixture_of)(population).rank

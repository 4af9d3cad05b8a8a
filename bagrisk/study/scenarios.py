"""From a case's settings to the numbers that the theory and the simulator take."""

from typing import Any

from bagrisk.errors import SettingError
from bagrisk.limits.optimum import with_best_ridge, with_best_theta
from bagrisk.model.activations import ACTIVATIONS, Polynomial
from bagrisk.model.covariances import Explicit
from bagrisk.model.features import RandomFeatures
from bagrisk.model.samplings import Discrete, Sampling, named_sampling
from bagrisk.model.scenario import Estimator, Population, Scenario
from bagrisk.model.signals import GivenSignal, RandomSignal
from bagrisk.study.inputs import Inputs, normalised
from bagrisk.study.values import BEST, Settings

NO_THEORY = "it can be simulated, but has no theory"


def scenario_of(settings: Settings, inputs: Inputs) -> Scenario:
    """The scenario, in which a setting that is `best` has a stand-in until `with_best`."""
    population = _population(settings, inputs)
    theta, ridge = settings["theta"], settings["ridge"]
    sampling = _sampling(settings["sampling"], 0.5 if theta == BEST else theta)
    estimator = Estimator(sampling, settings["bags"], 0.0 if ridge == BEST else ridge)
    r = population.signal.length if isinstance(population.signal, GivenSignal) else settings["r"]
    scenario = Scenario(population, estimator, r, settings["sigma"], settings["delta"] or 0.0)
    _check_covered(scenario, settings)
    return scenario


def with_best(scenario: Scenario, settings: Settings) -> Scenario:
    if settings["theta"] == BEST:
        return with_best_theta(scenario, best_ridge=settings["ridge"] == BEST)
    return with_best_ridge(scenario) if settings["ridge"] == BEST else scenario


def has_theory(settings: Settings) -> bool:
    return settings["weight_profile"] is None


def _sampling(value: Any, theta: float) -> Sampling:
    return named_sampling(value, theta) if isinstance(value, str) else discrete_law(value)


def discrete_law(value: Any) -> Discrete:
    return Discrete(value["values"], normalised(value["probabilities"]))


def _population(settings: Settings, inputs: Inputs) -> Population:
    covariance, signal, profile, test_profile, weight_profile = (
        inputs.get(name, settings[name])
        for name in ("covariance", "signal", "profile", "test_profile", "weight_profile")
    )
    n, gamma = settings["n"], settings["gamma"]
    if profile is not None:
        gamma = profile.d / n
    elif isinstance(covariance, Explicit):
        gamma = covariance.d / n
    elif gamma is None and isinstance(signal, GivenSignal):
        gamma = len(signal.coefficients.array) / n
    elif gamma is None:
        raise SettingError("gamma", "it is missing; give d/n, as in gamma: 2 or --gamma 2")
    features = None
    if settings["width"] is not None:
        name = settings["activation"]
        activation = ACTIVATIONS[name] if isinstance(name, str) else Polynomial(name["polynomial"])
        surrogate = settings["features"] == "surrogate"
        features = RandomFeatures(
            settings["width"], activation, surrogate, weight_profile, settings["test_n"]
        )
    population = Population(
        n,
        gamma,
        covariance,
        signal,
        settings["entries"],
        profile,
        test_profile or profile,
        features,
    )
    for name, other in {"test_profile": test_profile, "weight_profile": weight_profile}.items():
        if other is not None and other.d != population.d:
            problem = f"it has {other.d} columns, but the training rows have {population.d}"
            raise SettingError(name, problem)
    return population


def _check_covered(scenario: Scenario, settings: Settings) -> None:
    population = scenario.population
    if not population.is_plain and not isinstance(population.signal, RandomSignal):
        raise SettingError(
            "signal", "with a profile or a width, the theory covers only signal: random"
        )
    classes = sum(share > 0 for share in population.profile.shares) if population.profile else 1
    if classes > 1 and scenario.estimator.sampling.mixes_rows:
        raise SettingError(
            "sampling",
            f"{settings['sampling']} mixes rows, which the theory covers only for a profile "
            f"of one class, and this has {classes}",
        )
    if not has_theory(settings):
        if BEST in (settings["theta"], settings["ridge"]):
            raise SettingError("weight_profile", f"{NO_THEORY}, which best needs")
        if not population.covariance.is_diagonal:
            raise SettingError("weight_profile", "it needs a diagonal covariance, or a profile")

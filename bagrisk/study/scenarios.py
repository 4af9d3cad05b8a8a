"""From a case's settings to the numbers that the theory and the simulator take.

A setting goes to the scenario's field of its name. Only those that must be built are named here.
"""

from dataclasses import fields, replace
from typing import Any, TypeVar

from bagrisk.core.errors import SettingError
from bagrisk.core.user_code import UserCode
from bagrisk.ensembles.samplings import Discrete, Sampling, named_sampling
from bagrisk.ensembles.user_sampling import UserActivation, UserSampling
from bagrisk.learners.losses import LOSSES, Huber, Loss
from bagrisk.learners.user import UserMember
from bagrisk.populations.activations import ACTIVATIONS, Activation, Polynomial
from bagrisk.populations.covariances import Explicit
from bagrisk.populations.features import RandomFeatures
from bagrisk.populations.noises import GAUSSIAN, Noise, Outliers, Student
from bagrisk.populations.signals import GivenSignal
from bagrisk.scenario import Estimator, Population, Scenario
from bagrisk.spec.settings import TAKE_FILES, TUNABLE
from bagrisk.spec.values import BEST, Settings, lookup
from bagrisk.study.inputs import Inputs, normalised

UNTUNED = 0.5  # stands in for `best` until it is tuned; every tunable setting allows it
Part = TypeVar("Part")


def scenario_of(settings: Settings, inputs: Inputs) -> Scenario:
    settings = {**settings, **{name: UNTUNED for name in TUNABLE if settings[name] == BEST}}
    population = _population(settings, inputs)
    sampling = sampling_of(settings["sampling"], settings["theta"])
    objective = settings["member"] and UserMember(settings["member"])
    loss = _loss(settings["loss"] or "squared")
    estimator = _filled(Estimator, settings, sampling=sampling, objective=objective, loss=loss)
    r = population.signal.length if isinstance(population.signal, GivenSignal) else settings["r"]
    return _filled(Scenario, settings, population=population, estimator=estimator, r=r)


def sampling_of(value: Any, theta: float) -> Sampling:
    if isinstance(value, UserCode):
        return UserSampling(value, theta)
    return named_sampling(value, theta) if isinstance(value, str) else discrete_law(value)


def discrete_law(value: Any) -> Discrete:
    return Discrete(value["values"], normalised(value["probabilities"]))


def _filled(part: type[Part], settings: Settings, **built: Any) -> Part:
    """The dataclass with each field `built`, or else from the setting of its name if it has one."""
    names = [field.name for field in fields(part)]  # type: ignore[arg-type]
    given = {name: settings[name] for name in names if settings.get(name) is not None}
    return part(**given | built)


def _activation(value: Any) -> Activation:
    if isinstance(value, UserCode):
        return UserActivation(value)
    return ACTIVATIONS[value] if isinstance(value, str) else Polynomial(value["polynomial"])


def _loss(value: Any) -> Loss:
    return LOSSES[value] if isinstance(value, str) else Huber(value["huber"])


def _noise(value: Any) -> Noise:
    match value:
        case {"student": degrees}:
            return Student(degrees)
        case {"outliers": share, "scale": scale}:
            return Outliers(share, scale)
    return GAUSSIAN


def _population(settings: Settings, inputs: Inputs) -> Population:
    given = {name: inputs.get(name, settings[name]) for name in TAKE_FILES}
    covariance, signal, profile = given["covariance"], given["signal"], given["profile"]
    test_profile, weight_profile = given["test_profile"], given["weight_profile"]
    if lookup(settings, "covariance.rotate"):
        covariance = replace(covariance, rotation=settings["seed"])
    n, gamma = settings["n"], settings["gamma"]
    if profile is not None:
        gamma = profile.d / n
    elif isinstance(covariance, Explicit):
        gamma = covariance.d / n
    elif settings["d"] is not None:
        gamma = settings["d"] / n
    elif gamma is None and isinstance(signal, GivenSignal):
        gamma = len(signal.coefficients.array) / n
    elif gamma is None:
        raise SettingError(
            "gamma", "it is missing; give d/n, as in gamma: 2 or --gamma 2, or give d"
        )
    features = None
    if settings["width"] is not None:
        features = _filled(
            RandomFeatures,
            settings,
            activation=_activation(settings["activation"]),
            surrogate=settings["features"] == "surrogate",
            weight_profile=weight_profile,
        )
    population = _filled(
        Population,
        settings,
        gamma=gamma,
        covariance=covariance,
        signal=signal,
        profile=profile,
        test_profile=test_profile or profile,
        features=features,
        noise=_noise(settings["noise"]),
    )
    for name, other in {"test_profile": test_profile, "weight_profile": weight_profile}.items():
        if other is not None and other.d != population.d:
            problem = f"it has {other.d} columns, but the training rows have {population.d}"
            raise SettingError(name, problem)
    if weight_profile is not None and not covariance.is_diagonal:
        raise SettingError("weight_profile", "it needs a diagonal covariance, or a profile")
    return population

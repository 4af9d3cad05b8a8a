"""From a case's settings to the numbers that the theory and the simulator take.

A setting goes to the field of its name in a part of the scenario. Only those that must be
built are named here.
"""

from collections.abc import Mapping
from dataclasses import fields, replace
from pkgutil import resolve_name
from typing import Any, TypeVar

from bagrisk.core.errors import SettingError
from bagrisk.core.parts import LEARNERS, POPULATIONS
from bagrisk.core.user_code import UserCode
from bagrisk.ensembles.ensemble import Ensemble
from bagrisk.ensembles.samplings import Discrete, Sampling, named_sampling
from bagrisk.ensembles.user_sampling import UserSampling
from bagrisk.learners.convex.learner import Convex
from bagrisk.learners.learner import Learner
from bagrisk.learners.losses import LOSSES, Huber, Loss
from bagrisk.learners.tuned_ridge import TunedRidge
from bagrisk.learners.user import UserLearner
from bagrisk.populations.activations import ACTIVATIONS, Activation, Polynomial, UserActivation
from bagrisk.populations.covariances import Blocks, Covariance, Explicit
from bagrisk.populations.features import RandomFeatures
from bagrisk.populations.kernels import KERNELS, Kernel
from bagrisk.populations.linear_model import LinearModel
from bagrisk.populations.new_rows import has_own_axes
from bagrisk.populations.noises import GAUSSIAN, Noise, Outliers, Student
from bagrisk.populations.population import Population
from bagrisk.populations.signals import GivenSignal
from bagrisk.populations.table import Table
from bagrisk.scenario import Scenario
from bagrisk.spec.settings import TAKE_CODE, TAKE_FILES, TUNABLE
from bagrisk.spec.tables import is_table
from bagrisk.spec.values import BEST, LOO, Settings, lookup
from bagrisk.study.arguments import with_params
from bagrisk.study.inputs import Inputs, normalised
from bagrisk.study.real_tables import options_of

UNTUNED = 0.5  # stands in for `best` until it is tuned; every tunable setting allows it
OTHER_ROTATIONS = 2 * 10**15  # beyond any seed, so that no training rows have these
Part = TypeVar("Part")


def scenario_of(settings: Settings, inputs: Inputs) -> Scenario:
    settings = {**settings, **{name: UNTUNED for name in TUNABLE if settings[name] == BEST}}
    settings |= {
        k: with_params(settings[k], settings)
        for k in TAKE_CODE
        if isinstance(settings[k], UserCode)
    }
    sampling = sampling_of(settings["sampling"], settings["theta"])
    parts = {
        "population": _population(settings, inputs),
        "ensemble": _filled(Ensemble, settings, sampling=sampling),
        "learner": _learner(settings),
    }
    return _filled(Scenario, settings, **parts)


def _learner(settings: Settings) -> Learner:
    member = settings["member"]
    if member is not None and lookup(settings, "data.intercept") is not None:
        problem = "intercept has no effect on a member of your own, which fits its own; remove it"
        raise SettingError("data", problem)
    intercept = is_table(settings["data"]) and options_of(settings["data"]).get("intercept", True)
    if settings["ridge"] == LOO:
        if obstacle := obstacle_to_loo(settings):
            problem = f"loo tunes least squares, and cannot go with {obstacle}; give best"
            raise SettingError("ridge", problem)
        return _filled(TunedRidge, settings, intercept=intercept)
    if isinstance(member, UserCode):
        return _filled(UserLearner, settings, code=member)
    if member is not None:
        return _filled(resolve_name(LEARNERS[member]), settings)
    return _filled(Convex, settings, loss=_loss(settings["loss"]), intercept=intercept).simplified()


def obstacle_to_loo(settings: Settings) -> str:
    """Return the setting, in words, under which leaving one row out has no closed form; if any."""
    obstacles = {
        "a member of your own": settings["member"],
        "another loss": settings["loss"] != "squared",
        "a lasso": settings["lasso"],
        "features of a member's own": settings["feature_draw"] == "independent",
        "a sketch that mixes rows": sampling_of(settings["sampling"], UNTUNED).mixes_rows,
    }
    return next((what for what, is_given in obstacles.items() if is_given), "")


def obstacle_to_kernel(settings: Settings) -> str:
    """Return the setting, in words, that needs the columns which a kernel lacks; if any."""
    has_own_columns = settings["column_share"] != 1 or settings["column_sampling"] == "gaussian"
    obstacles = {
        "random features": settings["width"] or settings["m"],
        "a lasso": settings["lasso"],
        "a member of your own": settings["member"],
        "columns of a member's own": has_own_columns,
    }
    return next((what for what, is_given in obstacles.items() if is_given), "")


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
    features = None
    if settings["width"] or settings["m"]:
        features = _filled(
            RandomFeatures,
            settings,
            width=settings["width"] or settings["m"] / settings["n"],
            activation=_activation(settings["activation"]),
            surrogate=settings["features"] == "surrogate",
            weight_profile=given["weight_profile"],
        )
    if is_table(settings["data"]):
        return _table(settings, inputs, features)
    shared = {"gamma": _gamma(settings, given), "features": features}
    if settings["data"] is not None:
        return _filled(resolve_name(POPULATIONS[settings["data"]]), settings, **shared)

    covariance, signal, profile = given["covariance"], given["signal"], given["profile"]
    if lookup(settings, "covariance.rotate"):
        covariance = replace(covariance, rotation=settings["seed"])
    model = _filled(
        LinearModel,
        settings,
        r=signal.length if isinstance(signal, GivenSignal) else settings["r"],
        covariance=covariance,
        signal=signal,
        profile=profile,
        new_rows=given["test_profile"] or profile or _test_covariance(settings, given),
        test_signal=given["test_signal"],
        link=None if settings["link"] in (None, "identity") else _activation(settings["link"]),
        noise=_noise(settings["noise"]),
        **shared,
    )
    _check_fit_together(model, given)
    return model


def _test_covariance(settings: Settings, given: Mapping[str, Any]) -> Covariance | None:
    """A list with no shares of its own pairs off with the training rows' list."""
    new, training = given["test_covariance"], given["covariance"]
    if lookup(settings, "test_covariance.rotate"):
        new = replace(new, rotation=OTHER_ROTATIONS + settings["seed"])
    are_lists = all(isinstance(each, Blocks) and len(each.values) > 1 for each in (new, training))
    if not are_lists or lookup(settings, "test_covariance.shares"):
        return new
    if len(new.values) != len(training.values):
        problem = f"it has {len(new.values)} eigenvalues, and the covariance {len(training.values)}"
        raise SettingError("test_covariance", f"{problem}; give as many, or give their shares")
    return replace(new, shares=training.shares)


def _check_fit_together(model: LinearModel, given: Mapping[str, Any]) -> None:
    for name in ("test_profile", "weight_profile", "test_covariance", "test_signal"):
        if (columns := getattr(given[name], "d", None)) and columns != model.d:
            raise SettingError(
                name, f"it has {columns} columns, but the training rows have {model.d}"
            )
    if model.test_signal is not None and model.signal.is_random:
        raise SettingError(
            "test_signal", "it needs a fixed signal, such as {file: PATH} or {top: 10}"
        )
    is_turned = not model.covariance.is_diagonal or has_own_axes(model.covariance, model.new_rows)
    if given["weight_profile"] is not None and is_turned:
        raise SettingError("weight_profile", "it needs a diagonal covariance, or a profile")


def _table(settings: Settings, inputs: Inputs, features: RandomFeatures | None) -> Table:
    data = inputs.table(settings["data"], settings["test_data"], settings["seed"])
    given = settings["kernel"]
    kernel: Kernel | None = None
    if isinstance(given, UserCode):
        kernel = inputs.user_kernel(given, data)
    elif given != "linear":
        ((name, number),) = given.items()
        kernel = KERNELS[name](number)
    if kernel and (obstacle := obstacle_to_kernel(settings)):
        raise SettingError("kernel", f"a kernel has no columns, and so cannot go with {obstacle}")
    n, d = settings["n"], data.x.array.shape[1]
    return Table(n, d / n, data, kernel, features=features)


def _gamma(settings: Settings, given: Mapping[str, Any]) -> float:
    """d/n, from whatever fixes d."""
    n, signal = settings["n"], given["signal"]
    if given["profile"] is not None:
        return given["profile"].d / n
    if isinstance(given["covariance"], Explicit):
        return given["covariance"].d / n
    if settings["d"] is not None:
        return settings["d"] / n
    if settings["gamma"] is not None:
        return settings["gamma"]
    if isinstance(signal, GivenSignal):
        return signal.d / n
    raise SettingError("gamma", "it is missing; give d/n, as in gamma: 2 or --gamma 2, or give d")

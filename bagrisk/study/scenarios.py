"""Building a `Scenario`, which the theory and the simulator take, from a case's settings.

The parts of a scenario (population, ensemble, learner) are dataclasses. Each field takes the
setting of the same name. A field that needs an object, such as a loss or a covariance, is built by
the property of `_Fields` with that name, whichever part has the field.
"""

from collections import UserDict
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from operator import itemgetter
from typing import Any

from bagrisk.core.errors import SettingError
from bagrisk.core.parts import LEARNERS, POPULATIONS, Unnamed, chosen_part, field_names
from bagrisk.core.user_code import UserCode
from bagrisk.ensembles.ensemble import Ensemble
from bagrisk.ensembles.samplings import Discrete, Sampling, named_sampling
from bagrisk.ensembles.user_sampling import UserSampling
from bagrisk.learners.learner import Learner
from bagrisk.learners.losses import LOSSES, Huber, Loss
from bagrisk.populations.activations import ACTIVATIONS, Activation, Polynomial, UserActivation
from bagrisk.populations.covariances import Covariance
from bagrisk.populations.features import RandomFeatures
from bagrisk.populations.kernels import KERNELS, Kernel
from bagrisk.populations.new_rows import NewRowSetting, has_own_axes
from bagrisk.populations.noises import GAUSSIAN, Noise, Outliers, Student
from bagrisk.populations.population import Population
from bagrisk.populations.table import TableData
from bagrisk.scenario import Scenario
from bagrisk.spec.settings import TAKE_CODE, TAKE_FILES, TUNABLE
from bagrisk.spec.tables import is_table
from bagrisk.spec.values import BEST, LOO, Settings, lookup
from bagrisk.study.arguments import with_params
from bagrisk.study.inputs import Inputs, normalised
from bagrisk.study.real_tables import options_of

UNTUNED = 0.5  # stands in for `best` until it is tuned; every tunable setting allows it
OTHER_ROTATIONS = 2 * 10**15  # beyond any seed, so that no training rows have these


def scenario_of(settings: Settings, inputs: Inputs) -> Scenario:
    """Return the scenario of a case's settings. `inputs` reads the files that they name.

    A setting that is `best` has yet to be tuned, and gets an arbitrary valid number for now.
    """
    settings = {**settings}
    for name in TUNABLE:
        if settings[name] == BEST:
            settings[name] = UNTUNED
    for name in TAKE_CODE:
        if isinstance(settings[name], UserCode):
            settings[name] = with_params(settings[name], settings)
    return _Fields(settings, inputs).filled(Scenario)


class _Noting(UserDict[str, Any]):
    """A copy of a case's settings that records, in `names`, which ones are read, in order."""

    def __init__(self, settings: Settings) -> None:
        self.data, self.names = dict(settings), dict[str, None]()

    def __getitem__(self, name: str) -> Any:
        value, self.names[name] = self.data[name], None
        return value


def _shared(build: Callable[["_Fields"], Any]) -> Any:
    """Turn a method that builds a part of a scenario into a property that is cached across cases.

    Two cases share the built part if they agree in every setting that `build` reads.
    """

    def get(fields: "_Fields") -> Any:
        known = fields.inputs.parts[build]
        for read, built in known.values():
            if part := built.get(read(fields.settings)):
                return part
        settings = _Noting(fields.settings)
        part = build(_Fields(settings, fields.inputs))
        read, built = known.setdefault(tuple(settings.names), (itemgetter(*settings.names), {}))
        return built.setdefault(read(fields.settings), part)

    return property(get)


@dataclass
class _Fields:
    """A builder of a scenario's parts (population, ensemble, learner) from one case's `settings`.

    Each property builds the value for the dataclass field of the same name.
    """

    settings: Settings
    inputs: Inputs

    def filled(self, part: type) -> Any:
        """Return an instance of the dataclass `part`, with its fields filled in from the settings.

        A field whose value is None keeps its default.
        """
        values = {name: self._value(name) for name in field_names(part)}
        return part(**{name: value for name, value in values.items() if value is not None})

    def _value(self, name: str) -> Any:
        if name in vars(_Fields):
            return getattr(self, name)
        return self._read(name) if name in TAKE_FILES else self.settings.get(name)

    def _read(self, name: str) -> Any:
        return self.inputs.get(name, self.settings[name])

    @_shared
    def ensemble(self) -> Ensemble:
        return self.filled(Ensemble)

    @property
    def sampling(self) -> Sampling:
        return sampling_of(self.settings["sampling"], self.settings["theta"])

    @_shared
    def learner(self) -> Learner:
        is_tuned = self.settings["ridge"] == LOO
        if is_tuned and (obstacle := obstacle_to_loo(self.settings)):
            problem = f"loo tunes least squares, and cannot go with {obstacle}; give best"
            raise SettingError("ridge", problem)
        part = chosen_part(LEARNERS, Unnamed.BY_LEAVE_ONE_OUT if is_tuned else self.code)
        has_intercept = lookup(self.settings, "data.intercept") is not None
        if has_intercept and "intercept" not in field_names(part):
            problem = "intercept has no effect on a member of your own, which fits its own"
            raise SettingError("data", f"{problem}; remove it")
        return self.filled(part).simplified()

    @property
    def code(self) -> UserCode | None:
        return self.settings["member"]

    @property
    def loss(self) -> Loss:
        loss = self.settings["loss"]
        return LOSSES[loss] if isinstance(loss, str) else Huber(loss["huber"])

    @property
    def intercept(self) -> bool:
        data = self.settings["data"]
        return is_table(data) and options_of(data).get("intercept", True)

    @_shared
    def population(self) -> Population:
        population = self.filled(chosen_part(POPULATIONS, self.settings["data"]))
        self._check_fit_together(population)
        snr = self.settings["snr"]
        return population if snr is None else population.with_snr(snr)

    @property
    def gamma(self) -> float:
        """The ratio γ = d/n.

        d comes from a table, a profile or covariance of fixed size, or the setting `d`. Failing
        those, the setting `gamma` is used, or else the number of a given signal's coefficients.
        """
        n, gamma = self.settings["n"], self.settings["gamma"]
        if is_table(self.settings["data"]):
            return self.data.x.array.shape[1] / n
        d = (self._read("profile") or self._read("covariance")).d or self.settings["d"]
        if d is None and gamma is None and (d := self._read("signal").d) is None:
            problem = "it is missing; give d/n, as in gamma: 2 or --gamma 2, or give d"
            raise SettingError("gamma", problem)
        return gamma if d is None else d / n

    @property
    def features(self) -> RandomFeatures | None:
        settings = self.settings
        if not (settings["width"] or settings["m"]):
            return None
        return RandomFeatures(
            width=settings["width"] or settings["m"] / settings["n"],
            activation=_activation(settings["activation"]),
            surrogate=settings["features"] == "surrogate",
            weight_profile=self._read("weight_profile"),
            feature_draw=settings["feature_draw"],
        )

    @property
    def r(self) -> float:
        signal = self._read("signal")
        return signal.length if signal.d else self.settings["r"]

    @cached_property
    def covariance(self) -> Covariance:
        covariance = self._read("covariance")
        is_rotated = lookup(self.settings, "covariance.rotate")
        return replace(covariance, rotation=self.settings["seed"]) if is_rotated else covariance

    @cached_property
    def new_rows(self) -> NewRowSetting:
        """The profile or covariance of the test rows; None if they follow the training covariance.

        A `test_covariance` that lists eigenvalues but no shares takes the shares of the training
        covariance, and so must list as many eigenvalues.
        """
        if profile := self._read("test_profile") or self._read("profile"):
            return profile
        new, training = self._read("test_covariance"), self.covariance
        if lookup(self.settings, "test_covariance.rotate"):
            new = replace(new, rotation=OTHER_ROTATIONS + self.settings["seed"])
        are_lists = new is not None and min(len(new.shares), len(training.shares)) > 1
        if not are_lists or lookup(self.settings, "test_covariance.shares"):
            return new
        if len(new.shares) != len(training.shares):
            counts = f"{len(new.shares)} eigenvalues, and the covariance {len(training.shares)}"
            problem = f"it has {counts}; give as many, or give their shares"
            raise SettingError("test_covariance", problem)
        return replace(new, shares=training.shares)

    @property
    def link(self) -> Activation | None:
        link = self.settings["link"]
        return None if link in (None, "identity") else _activation(link)

    @property
    def noise(self) -> Noise:
        match self.settings["noise"]:
            case {"student": degrees}:
                return Student(degrees)
            case {"outliers": share, "scale": scale}:
                return Outliers(share, scale)
        return GAUSSIAN

    @property
    def data(self) -> TableData:
        return self.inputs.table(*(self.settings[name] for name in ("data", "test_data", "seed")))

    @property
    def kernel(self) -> Kernel | None:
        if (given := self.settings["kernel"]) == "linear":
            return None
        if obstacle := obstacle_to_kernel(self.settings):
            problem = f"a kernel has no columns, and so cannot go with {obstacle}"
            raise SettingError("kernel", problem)
        if isinstance(given, UserCode):
            return self.inputs.user_kernel(given, self.data)
        ((name, number),) = given.items()
        return KERNELS[name](number)

    def _check_fit_together(self, population: Population) -> None:
        """Raise a `SettingError` if a setting for the test rows, or `weight_profile`, cannot apply.

        Each must have as many columns as the training `population`. `test_signal` also needs a
        fixed signal, and `weight_profile` a diagonal covariance or a profile.
        """
        for name in ("test_profile", "weight_profile", "test_covariance", "test_signal"):
            if (part := self._read(name)) and part.d and part.d != population.d:
                problem = f"it has {part.d} columns, but the training rows have {population.d}"
                raise SettingError(name, problem)
        if self._read("test_signal") and self._read("signal").is_random:
            problem = "it needs a fixed signal, such as {file: PATH} or {top: 10}"
            raise SettingError("test_signal", problem)
        if self._read("weight_profile") and (
            not self.covariance.is_diagonal or has_own_axes(self.covariance, self.new_rows)
        ):
            raise SettingError("weight_profile", "it needs a diagonal covariance, or a profile")


def obstacle_to_loo(settings: Settings) -> str:
    """Return, in words, the setting that rules out `ridge: loo`; or "" if none does.

    Under such a setting the leave-one-out error has no closed form.
    """
    obstacles = {
        "a member of your own": settings["member"],
        "another loss": settings["loss"] != "squared",
        "a lasso": settings["lasso"],
        "features of a member's own": settings["feature_draw"] == "independent",
        "a sketch that mixes rows": sampling_of(settings["sampling"], UNTUNED).mixes_rows,
    }
    return next((what for what, is_given in obstacles.items() if is_given), "")


def obstacle_to_kernel(settings: Settings) -> str:
    """Return, in words, the setting that rules out a kernel; or "" if none does.

    Such a setting acts on the columns, which a kernel method does not have.
    """
    has_own_columns = settings["column_share"] != 1 or settings["column_sampling"] == "gaussian"
    obstacles = {
        "random features": settings["width"] or settings["m"],
        "a lasso": settings["lasso"],
        "a member of your own": settings["member"],
        "columns of a member's own": has_own_columns,
    }
    return next((what for what, is_given in obstacles.items() if is_given), "")


def sampling_of(value: Any, theta: float) -> Sampling:
    """Return the sampling that a value of `sampling` names, for a share `theta` of the rows."""
    if isinstance(value, UserCode):
        return UserSampling(value, theta)
    return named_sampling(value, theta) if isinstance(value, str) else discrete_law(value)


def discrete_law(value: Any) -> Discrete:
    return Discrete(value["values"], normalised(value["probabilities"]))


def _activation(value: Any) -> Activation:
    if isinstance(value, UserCode):
        return UserActivation(value)
    return ACTIVATIONS[value] if isinstance(value, str) else Polynomial(value["polynomial"])

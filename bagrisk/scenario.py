"""One fully numerical question: these data, this estimator."""

from dataclasses import MISSING, dataclass, fields, is_dataclass, replace
from typing import TYPE_CHECKING

from bagrisk.core.errors import SettingError
from bagrisk.ensembles.column_samplings import DENSE
from bagrisk.ensembles.samplings import Sampling
from bagrisk.learners.learner import Objective
from bagrisk.learners.losses import LOGISTIC, SQUARED, Loss
from bagrisk.populations.covariances import IDENTITY, Blocks, Covariance, Explicit, PowerLaw
from bagrisk.populations.features import RandomFeatures
from bagrisk.populations.noises import GAUSSIAN, Noise
from bagrisk.populations.profiles import Profile
from bagrisk.populations.signals import (
    RANDOM_SIGNAL,
    GivenSignal,
    PowerLawSignal,
    Signal,
    SparseSignal,
)

if TYPE_CHECKING:
    from bagrisk.core.user_code import UserCode

MAX_COLUMNS = 10_000_000


@dataclass(frozen=True)
class Population:
    """How X, of n rows and d = round(γn) columns, the direction of β, and y arise.

    With a `profile` and a `test_profile`, they stand in place of the covariance. With `features`,
    the fit is on those and not on X. A `logistic` response is ±1, with log odds xᵀβ and no noise.
    """

    n: int
    gamma: float
    covariance: Covariance = IDENTITY
    signal: Signal = RANDOM_SIGNAL
    entries: str = "gaussian"
    profile: Profile | None = None
    test_profile: Profile | None = None
    features: RandomFeatures | None = None
    response: str = "linear"
    noise: Noise = GAUSSIAN

    @property
    def is_plain(self) -> bool:
        """Whether this is the linear model on identically distributed rows."""
        return self.profile is None and self.features is None

    @property
    def has_normal_noise(self) -> bool:
        return self.response == "linear" and self.noise == GAUSSIAN

    @property
    def draws_features_anew(self) -> bool:
        """Whether each member has random features of its own."""
        return self.features is not None and self.features.feature_draw == "independent"

    @property
    def is_white(self) -> bool:
        """Whether all entries of X are independent, of variance 1, and fitted as they are."""
        return self.is_plain and self.covariance == IDENTITY

    @property
    def follows_power_law(self) -> bool:
        parts = self.covariance, self.signal
        return any(isinstance(p, PowerLaw | PowerLawSignal) and p.exponent > 0 for p in parts)

    @property
    def is_fixed_by_file(self) -> bool:
        """Whether a file or an array gives some part of it column by column, and so fixes d."""
        return (
            self.profile is not None
            or (self.features is not None and self.features.weight_profile is not None)
            or isinstance(self.covariance, Explicit)
            or isinstance(self.signal, GivenSignal)
        )

    @property
    def group_shares(self) -> tuple[float, ...]:
        """Those of a profile's classes among the rows, or of Σ's blocks among the columns."""
        if self.profile is not None:
            return self.profile.shares
        return self.covariance.shares if isinstance(self.covariance, Blocks) else ()

    @property
    def fitted_columns(self) -> int:
        """The number of coefficients: d, or m with random features."""
        return self.d if self.features is None else self.features.count(self.n)

    @property
    def d(self) -> int:
        d = round(self.gamma * self.n)
        if not 1 <= d <= MAX_COLUMNS:
            raise SettingError(
                "gamma",
                f"γ = {self.gamma:g} at n = {self.n} gives d = {d:,} columns, "
                f"and 1 to {MAX_COLUMNS:,} are allowed; change gamma or n",
            )
        return d

    def at_size(self) -> "Population":
        """The population as it is really drawn, after rounding."""
        n, d = self.n, self.d
        return replace(
            self,
            gamma=d / n,
            covariance=self.covariance.at_size(d),
            signal=self.signal.at_size(d),
            profile=self.profile and self.profile.at_size(n),
            features=self.features and self.features.at_size(n),
        )

    def repeated(self, times: int) -> "Population":
        """The same problem at that many times its size. What a file fixes is repeated."""
        return replace(
            self,
            n=times * self.n,
            covariance=self.covariance.repeated(times),
            signal=self.signal.repeated(times),
            profile=self.profile and self.profile.repeated(times),
            test_profile=self.test_profile and self.test_profile.repeated(times),
            features=self.features and self.features.repeated(times),
        )

    @property
    def row_power(self) -> float:
        """The mean variance of an entry of X, in the class where it is largest."""
        profiles = [profile for profile in (self.profile, self.test_profile) if profile]
        if profiles:
            return max(float(profile.pattern.array.mean(axis=1).max()) for profile in profiles)
        return self.covariance.mean_eigenvalue


@dataclass(frozen=True)
class Estimator:
    """The mean of `bags` members, each minimising

        (1/n) Σ w_i `loss`(y_i, x_iᵀb) + (`ridge`/2) ‖b‖² + `lasso` ‖b‖₁/√d

    With an `objective`, a member minimises that instead. It takes a share `column_share` of the
    columns, by `column_sampling`.
    """

    sampling: Sampling
    bags: float = 1
    ridge: float = 0.0
    objective: Objective | None = None
    column_share: float = 1.0
    column_sampling: str = "subsample"
    loss: Loss = SQUARED
    lasso: float = 0.0

    @property
    def is_least_squares(self) -> bool:
        return self.objective is None and self.loss == SQUARED and self.lasso == 0

    @property
    def takes_columns(self) -> bool:
        """Whether a member sees anything but all the columns, or a rotation of them."""
        return self.column_share < 1 or self.column_sampling == "gaussian"

    @property
    def subsamples_columns(self) -> bool:
        return self.column_share < 1 and self.column_sampling not in DENSE

    @property
    def theta(self) -> float:
        """The share of the rows in a bag, in the limit."""
        return self.sampling.law().theta

    @property
    def needs_columns(self) -> bool:
        """Whether the fit may change if X's columns are rotated."""
        return not self.is_least_squares or self.takes_columns

    @property
    def members_are_alike(self) -> bool:
        """Whether one member stands for any number. Any field not named here may part them."""
        plain = Estimator(self.sampling, self.bags, self.ridge, loss=self.loss, lasso=self.lasso)
        plain = replace(plain, column_sampling=self.column_sampling)
        return self == plain and not self.takes_columns and self.sampling.is_constant()


@dataclass(frozen=True)
class Scenario:
    """y = Xβ + ε with ‖β‖ = `r` and noise scaled by `sigma`; an adversary moves x by `delta`."""

    population: Population
    estimator: Estimator
    r: float = 1.0
    sigma: float = 1.0
    delta: float = 0.0

    def __post_init__(self) -> None:
        if self.estimator.loss != LOGISTIC:
            return
        if self.population.response != "logistic":
            raise SettingError("loss", "the logistic loss needs labels; add response: logistic")
        if self.estimator.sampling.mixes_rows:
            raise SettingError(
                "sampling", "the logistic loss needs labels, and this sketch mixes them"
            )

    @property
    def is_linear_fit(self) -> bool:
        """Whether the fit is the sum of one to the signal and one to the noise."""
        return self.estimator.is_least_squares and self.population.response == "linear"

    @property
    def noise_variance(self) -> float:
        return self.sigma**2 * self.population.noise.variance if self.sigma else 0.0

    def at_size(self) -> "Scenario":
        """The scenario whose limit a simulation should match: every ratio as it is rounded."""
        sampling = self.estimator.sampling.at_size(self.population.n)
        estimator = replace(self.estimator, sampling=sampling)
        if estimator.column_share < 1 and estimator.column_sampling != "bernoulli":
            columns = self.population.fitted_columns
            estimator = replace(
                estimator, column_share=round(estimator.column_share * columns) / columns
            )
        return replace(self, population=self.population.at_size(), estimator=estimator)

    @property
    def response_variance(self) -> float:
        """About the variance of y, which sets the size of rounding errors."""
        return self.r**2 * self.population.row_power + self.sigma**2

    def counts_per_row(self) -> list[float]:
        """The columns, features, a member's own of those, and rows in a bag, each divided by n."""
        population, estimator = self.population, self.estimator
        fitted = population.features.width if population.features else population.gamma
        ratios = [population.gamma, fitted, estimator.column_share * fitted, estimator.theta]
        if isinstance(population.signal, SparseSignal):
            ratios.append(population.signal.share * population.gamma)
        return ratios

    def rounding_of_counts(self) -> float:
        """The largest share by which rounding moves one of those, or a block or a class."""

        def ratios(scenario: Scenario) -> list[float]:
            return [*scenario.counts_per_row(), *scenario.population.group_shares]

        pairs = zip(ratios(self.at_size()), ratios(self), strict=True)
        return max(abs(rounded / exact - 1) for rounded, exact in pairs if exact)

    @property
    def user_code(self) -> list["UserCode"]:
        """All of a user's own that a simulation runs."""
        features = self.population.features
        parts = self.estimator.objective, self.estimator.sampling, features and features.activation
        return [code for part in parts if (code := getattr(part, "code", None))]

    def departures(self) -> list[str]:
        """The names of the fields, here and in its parts, that differ from their defaults."""
        parts = [self, self.population, self.estimator, self.population.features]
        return [
            one.name
            for part in filter(is_dataclass, parts)
            for one in fields(part)
            if one.default is not MISSING and getattr(part, one.name) != one.default
        ]

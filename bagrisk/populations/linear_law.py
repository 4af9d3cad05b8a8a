"""The distribution of made-up rows whose response depends on x through one score xᵀβ."""

# Its properties stand for class attributes of `Population`, which are never written to.
# mypy: disable-error-code="override"
import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from bagrisk.core.arrays import Array, Frozen
from bagrisk.core.errors import SettingError
from bagrisk.populations.activations import Activation
from bagrisk.populations.covariances import IDENTITY, Blocks, Covariance, Explicit
from bagrisk.populations.new_rows import NewRowLaw, NewRowSetting, new_row_law
from bagrisk.populations.noises import GAUSSIAN, Noise
from bagrisk.populations.population import Population
from bagrisk.populations.profiles import Profile, RowClasses
from bagrisk.populations.signals import RANDOM_SIGNAL, GivenSignal, Signal
from bagrisk.populations.traits import Growth, KnownLaw


@dataclass(frozen=True)
class LinearLaw(Population):
    """The distribution of the linear model y = xᵀβ + ε, and of its variants.

    Attributes
    ----------
    r, signal : the length and the direction of the true coefficients β.
    sigma, noise : the scale of the noise ε, and its law before scaling.
    covariance, entries : a row is x = Σ^½ z, for this Σ and independent entries z of this law.
    profile : classes of rows with variances of their own, in place of `covariance`.
    response : `linear`, or `logistic` for labels ±1 with log odds xᵀβ and no added noise.
    link : a function f, for which y = f(xᵀβ) − E f + ε.
    new_rows : the covariance or the profile of the test rows, if they have their own.
    test_signal : the coefficients of the test rows, if they have their own.
    """

    r: float = 1.0
    sigma: float = 1.0
    covariance: Covariance = IDENTITY
    signal: Signal = RANDOM_SIGNAL
    entries: str = "gaussian"
    profile: Profile | None = None
    new_rows: NewRowSetting = None
    response: str = "linear"
    noise: Noise = GAUSSIAN
    test_signal: GivenSignal | None = None
    link: Activation | None = None

    has_truth = True

    @property
    def training_classes(self) -> RowClasses:
        """The training rows divided into classes, each with its row count and column variances.

        Without a profile there is one class, whose variances are the eigenvalues of Σ.
        """
        if (profile := self.profile) is None:
            variances = self.covariance.eigenvalues(self.d)[None, :]
            return RowClasses(variances, np.ones(1), np.array([self.n]))
        return RowClasses(profile.variances, np.array(profile.shares), profile.counts(self.n))

    @property
    def new_row_law(self) -> NewRowLaw:
        return new_row_law(self.covariance, self.new_rows, self.d)

    def with_snr(self, snr: float) -> Self:
        """Return this model with the length r of β set to give the signal-to-noise ratio `snr`.

        That ratio is βᵀΣβ/σ², for the covariance Σ of the training rows.
        """
        covariance, signal = self.covariance, self.signal
        blocks = covariance if isinstance(covariance, Blocks) and not self.profile else None
        if blocks and (energy := signal.block_energy(blocks)):
            power = float(np.dot(energy, blocks.values))
        else:
            classes, direction = self.training_classes, signal.coordinates(covariance, self.d)
            variances = classes.shares @ classes.variances
            power = float(variances.mean() if direction is None else variances @ direction**2)
        if not (power and self.sigma):
            problem = "it needs a sigma above 0, and a signal in directions that vary; give r"
            raise SettingError("snr", problem)
        return replace(self, r=self.sigma * math.sqrt(snr / power))

    @property
    def is_shifted(self) -> bool:
        """Whether the test rows are given a covariance, or true coefficients, of their own."""
        return isinstance(self.new_rows, Covariance) or self.test_signal is not None

    @property
    def scales_with_r(self) -> bool:
        """Whether every target is proportional to r, so that a draw at r = 1 can be rescaled."""
        return self.link is None and self.test_signal is None

    @property
    def is_white(self) -> bool:
        """Whether all entries of X are independent, of variance 1, and fitted as they are."""
        return self.law.has_coefficients and self.covariance == IDENTITY

    @cached_property
    def non_default_settings(self) -> dict[str, Any]:
        settings = {k: v for k, v in super().non_default_settings.items() if k != "data"}
        if new := settings.pop("new_rows", None):
            settings["test_profile" if self.profile else "test_covariance"] = new
        return settings

    def formula_arguments(self) -> dict[str, Any]:
        """Return the values that a user's formula may ask for, by name.

        The linear model adds `r`, `sigma`, `eigenvalues` and, for a fixed signal, `beta`. With a
        profile, `eigenvalues` are each column's variance over all the classes.
        """

        def eigenvalues() -> Array:
            classes = self.training_classes
            return classes.shares @ classes.variances

        def beta() -> Array:
            coordinates = self.signal.coordinates(self.covariance, self.d)
            basis = self.covariance.eigenvectors(self.d)
            assert coordinates is not None
            return self.r * (coordinates if basis is None else basis @ coordinates)

        own = {"r": self.r, "sigma": self.sigma, "eigenvalues": eigenvalues}
        own |= {} if self.signal.is_random else {"beta": beta}
        return super().formula_arguments() | own | self.signal.formula_arguments()

    @property
    def has_numbers(self) -> bool:
        return self.response == "linear"

    @property
    def has_labels(self) -> bool:
        return self.response == "logistic"

    @cached_property
    def law(self) -> KnownLaw:
        return KnownLaw(
            has_coefficients=self.profile is None and self.features is None and self.link is None,
            has_normal_rows=self.entries == "gaussian",
            has_normal_noise=self.has_numbers and self.noise == GAUSSIAN,
            has_exchangeable_rows=self.profile is None,
            redraws_responses=True,
            noise=self.noise if self.sigma else GAUSSIAN,
        )

    @cached_property
    def noise_variance(self) -> float:
        return self.sigma**2 * self.law.noise.variance

    @property
    def variance_parts(self) -> tuple[float, ...]:
        return self.r**2 * self.column_variance, self.sigma**2

    @property
    def column_variance(self) -> float:
        """The mean variance of a column of X. With a profile, the largest mean of any class."""
        profiles = [each for each in (self.profile, self.new_rows) if isinstance(each, Profile)]
        if profiles:
            return max(float(profile.pattern.array.mean(axis=1).max()) for profile in profiles)
        return self.covariance.mean_eigenvalue(self.gamma * self.n)

    @cached_property
    def growth(self) -> Growth:
        rows = [each for each in (self.profile or self.covariance, self.new_rows) if each]
        parts = [*rows, self.signal, self.test_signal or self.signal]
        has_weight_profile = self.features is not None and self.features.weight_profile is not None
        has_fixed_size = has_weight_profile or any(part.d for part in parts)
        blocks = [self.profile] if self.profile else rows
        return Growth(
            # Repeating a file would not keep the pairing of the training and the test directions.
            is_possible=not (has_fixed_size and self.is_shifted),
            has_limit=all(part.has_limit for part in parts),
            has_fixed_size=has_fixed_size,
            resizes_exactly=not has_fixed_size and self.signal.resizes_exactly,
            block_shares=tuple(share for part in blocks for share in part.shares),
            signal_share=self.signal.share,
        )

    def at_size(self) -> Self:
        new = self.new_rows
        return replace(
            super().at_size(),
            new_rows=new.at_size(self.d) if isinstance(new, Covariance) else new,
            covariance=self.covariance.at_size(self.d),
            signal=self.signal.at_size(self.d),
            profile=self.profile and self.profile.at_size(self.n),
        )

    def resized(self, n: int) -> Self:
        """Return this population with `n` rows and the same ratios.

        A file that fixes d cannot shrink. The result then keeps only the spread of the columns'
        variances, and serves only to estimate the cost.
        """
        d = round(self.gamma * n)
        if not self.growth.has_fixed_size:
            return replace(self, n=n, signal=self.signal.resized(n / self.n, d))
        variances = self.training_classes.variances.mean(axis=0)
        return replace(
            self,
            n=n,
            covariance=Explicit(Frozen(np.quantile(variances, np.linspace(1, 0, d)))),
            signal=self.signal if self.signal.is_random else RANDOM_SIGNAL,
            profile=None,
            new_rows=None,
            test_signal=None,
            features=self.features and replace(self.features, weight_profile=None),
        )

    def repeated(self, times: int) -> Self:
        return replace(
            self,
            n=times * self.n,
            covariance=self.covariance.repeated(times),
            signal=self.signal.repeated(times),
            profile=self.profile and self.profile.repeated(times),
            new_rows=self.new_rows and self.new_rows.repeated(times),
            features=self.features and self.features.repeated(times),
        )

"""Made-up rows whose response depends on x through one linear score xᵀβ."""

# Its properties stand for class attributes of `Population`, which are never written to.
# mypy: disable-error-code="override"
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np

from bagrisk.core.arrays import Array, Frozen
from bagrisk.core.fields import changed_fields
from bagrisk.core.streams import Streams
from bagrisk.populations.activations import Activation
from bagrisk.populations.covariances import IDENTITY, Blocks, Covariance, Explicit, PowerLaw
from bagrisk.populations.drawing import (
    draw_sample,
    takes_shared_columns,
    training_classes,
)
from bagrisk.populations.feature_map import FeatureMap
from bagrisk.populations.new_rows import NewRowLaw, NewRowSetting, has_own_axes, new_row_law
from bagrisk.populations.noises import GAUSSIAN, Noise
from bagrisk.populations.population import Population, Shape
from bagrisk.populations.profiles import Profile
from bagrisk.populations.reduced import can_reduce, reduced_columns
from bagrisk.populations.responses import AntitheticPairs, Responses, SignalsAndNoises
from bagrisk.populations.sample import DrawRequest, Sample
from bagrisk.populations.shared_columns import SharedColumns
from bagrisk.populations.signals import (
    RANDOM_SIGNAL,
    GivenSignal,
    PowerLawSignal,
    Signal,
    SparseSignal,
    TopSignal,
)


@dataclass(frozen=True)
class LinearModel(Population):
    """y = xᵀβ + ε, where β has the length `r`, and `sigma` multiplies the `noise`.

    A row is x = Σ^½ z, for independent `entries` z. A `profile` stands in place of the
    `covariance` Σ. A `logistic` response is ±1, with log odds xᵀβ and no noise. With a `link` f,
    y = f(xᵀβ) − E f + ε. The test rows may have a covariance or a profile of their own, `new_rows`,
    and coefficients of their own, `test_signal`.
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

    has_truth = redraws_responses = True

    def draw(self, request: DrawRequest, streams: Streams) -> Sample:
        return draw_sample(self, request, streams)

    @classmethod
    def draw_each(
        cls, wanted: Sequence[tuple[Self, DrawRequest]], streams: Streams
    ) -> Iterator[Sample]:
        """The widest draw that is made column by column serves the narrower ones."""
        white = [model for model, request in wanted if takes_shared_columns(model, request)]
        columns = SharedColumns(white[-1], streams) if white else None
        for model, request in wanted:
            yield model.on_features(draw_sample(model, request, streams, columns), streams)

    def on_features(self, sample: Sample, streams: Streams) -> Sample:
        """The surrogate needs to know each row's class."""
        if self.features is None:
            return sample
        classes = {
            "training": training_classes(self),
            "test": self.new_row_law.classes(self.test_rows),
        }
        shared = self.features, self.n, self.d, streams
        return sample.on_features(partial(FeatureMap, *shared, classes=classes))

    def responses(self, request: DrawRequest) -> Responses:
        r = self.r if self.scales_with_r else 1.0
        if self.has_labels or request.is_linear is False:
            return Responses(request.draws, r, self.sigma)
        if request.is_linear is None:
            return AntitheticPairs(request.draws, r, self.sigma)
        draws = self.n if request.exact else request.draws
        return SignalsAndNoises(draws, r, self.sigma, request.exact)

    def shape(self, request: DrawRequest) -> Shape:
        if can_reduce(self, request):
            columns = reduced_columns(self, request.draws)
            return Shape(columns, columns, has_moments=True)
        rotates = not self.covariance.is_diagonal and (
            request.real_columns or not self.has_normal_rows
        )
        rotates |= has_own_axes(self.covariance, self.new_rows)
        is_mapped = self.features is not None
        has_moments = not is_mapped and self.link is None
        return Shape(self.d, self.fitted_columns, has_moments, rotates, is_mapped)

    @property
    def new_row_law(self) -> NewRowLaw:
        return new_row_law(self.covariance, self.new_rows, self.d)

    @property
    def is_shifted(self) -> bool:
        """Whether new rows have another covariance, or other coefficients."""
        return isinstance(self.new_rows, Covariance) or self.test_signal is not None

    @property
    def scales_with_r(self) -> bool:
        """Whether every target is proportional to r, so that a signal of length 1 serves any."""
        return self.link is None and self.test_signal is None

    @property
    def is_white(self) -> bool:
        """Whether all entries of X are independent, of variance 1, and fitted as they are."""
        return self.has_coefficients and self.covariance == IDENTITY

    @property
    def family(self) -> Hashable:
        return (self.n, self.entries) if self.is_white else self.unscaled()

    def unscaled(self) -> Self:
        return replace(self, r=1.0 if self.scales_with_r else self.r, sigma=1.0)

    def departures(self) -> dict[str, Any]:
        own = {k: v for k, v in changed_fields(self).items() if k not in ("features", "test_n")}
        if new := own.pop("new_rows", None):
            own["test_profile" if isinstance(new, Profile) else "test_covariance"] = new
        return own | (self.features.departures() if self.features else {})

    @property
    def user_code(self) -> list[Any]:
        return [*super().user_code, getattr(self.link, "code", None)]

    def formula_arguments(self) -> dict[str, Any]:
        """With a profile, `eigenvalues` are each column's variance over all the classes."""

        def eigenvalues() -> Array:
            classes = training_classes(self)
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

    @property
    def has_coefficients(self) -> bool:
        return self.profile is None and self.features is None and self.link is None

    @property
    def has_normal_noise(self) -> bool:
        return self.has_numbers and self.noise == GAUSSIAN

    @property
    def has_normal_rows(self) -> bool:
        return self.entries == "gaussian"

    @property
    def has_exchangeable_rows(self) -> bool:
        return self.profile is None

    @property
    def noise_law(self) -> Noise:
        return self.noise if self.sigma else GAUSSIAN

    @property
    def noise_variance(self) -> float:
        return self.sigma**2 * self.noise_law.variance

    @property
    def variance_parts(self) -> tuple[float, ...]:
        return self.r**2 * self.column_variance, self.sigma**2

    @property
    def column_variance(self) -> float:
        """With a profile, in the class where it is largest."""
        profiles = [each for each in (self.profile, self.new_rows) if isinstance(each, Profile)]
        if profiles:
            return max(float(profile.pattern.array.mean(axis=1).max()) for profile in profiles)
        return self.covariance.mean_eigenvalue(self.gamma * self.n)

    @property
    def has_fixed_size(self) -> bool:
        return (
            self.profile is not None
            or (self.features is not None and self.features.weight_profile is not None)
            or any(isinstance(part, Explicit | GivenSignal) for part in self._parts)
        )

    @property
    def can_grow(self) -> bool:
        """Repeating a file would not keep the pairing of the training and the test directions."""
        return not (self.has_fixed_size and self.is_shifted)

    @property
    def _parts(self) -> tuple[object, ...]:
        return self.covariance, self.signal, self.new_rows, self.test_signal

    @property
    def has_limit(self) -> bool:
        """A power law gains ever smaller eigenvalues."""
        parts = self._parts
        return not any(isinstance(p, PowerLaw | PowerLawSignal) and p.exponent > 0 for p in parts)

    def counts_per_row(self) -> list[float]:
        sparse = [self.signal.share * self.gamma] if isinstance(self.signal, SparseSignal) else []
        return super().counts_per_row() + sparse

    @property
    def resizes_exactly(self) -> bool:
        return not (self.has_fixed_size or isinstance(self.signal, TopSignal))

    @property
    def block_shares(self) -> tuple[float, ...]:
        if self.profile is not None:
            return self.profile.shares
        blocks = [part for part in self._parts if isinstance(part, Blocks)]
        return tuple(share for part in blocks for share in part.shares)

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
        """A file's contents cannot shrink, so only the spread of its variances is kept."""
        d = round(self.gamma * n)
        if not self.has_fixed_size:
            return replace(self, n=n, signal=self.signal.resized(n / self.n, d))
        variances = training_classes(self).variances.mean(axis=0)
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

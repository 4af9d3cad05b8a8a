"""What a population must supply. Every default is the safe one, and each shortcut is opt-in."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple, Self, cast

from bagrisk.core.errors import SettingError
from bagrisk.core.streams import Streams
from bagrisk.populations.feature_map import FeatureMap
from bagrisk.populations.features import RandomFeatures
from bagrisk.populations.noises import GAUSSIAN, Noise
from bagrisk.populations.responses import Responses
from bagrisk.populations.sample import DrawRequest, Sample

MAX_COLUMNS = 10_000_000
LEAST_TEST_ROWS = 1000
OPERATIONS_PER_DRAW = 400  # of one random number


class Shape(NamedTuple):
    """What a sample's cost follows from: the `drawn` columns, and the `fitted` ones.

    A sample that `has_moments` needs no test rows for a risk. One that `rotates` multiplies its
    rows by a square matrix, and one that `is_mapped` turns them into features. `drawing` is the
    time that one drawn number takes, in floating-point operations.
    """

    drawn: int
    fitted: int
    has_moments: bool = False
    rotates: bool = False
    is_mapped: bool = False
    drawing: float = OPERATIONS_PER_DRAW


@dataclass(frozen=True)
class Population(ABC):
    """The law of n training rows of d = round(γn) columns, and of a new row.

    A field takes the setting of its name, and enters the cache's keys. With `features`, the fit
    is on those, and not on X. Where a metric needs new rows, there are `test_n`.
    A subclass needs only `draw`, and says what else is true of it below.
    """

    n: int
    gamma: float
    features: RandomFeatures | None = field(default=None, kw_only=True)
    test_n: int | None = field(default=None, kw_only=True)

    # Which metrics it has.
    has_truth = False  # a test row's target is E[y | x], and not y; only then is there a risk
    has_numbers = True  # the squared error of y means something
    has_labels = False  # y is ±1
    has_coefficients = False  # a linear fit estimates a true β, on identically distributed rows
    has_columns = True  # X's columns, and a fit's coefficients, mean something
    has_normal_noise = has_normal_rows = False
    has_exchangeable_rows = True  # a row's place among the n says nothing of it
    redraws_responses = False  # one X can be given any number of responses
    # How it changes with n.
    can_grow = True  # it can be drawn at any multiple of its size
    has_limit = True  # it stays the same problem as n and d grow together
    has_fixed_size = False  # a file fixes d, so that it can grow only by `repeated`
    resizes_exactly = True  # `resized` keeps every share that defines it, up to rounding
    block_shares = tuple[float, ...]()  # of its classes of rows or blocks of columns, which round
    # Its scales, which need only be rough.
    column_variance = 1.0  # of an entry of X
    variance_parts = tuple[float, ...]([1.0])  # the variance of y, by its sources
    noise_variance = 0.0  # of y about a test row's target; this one must be exact
    noise_law = cast(Noise, GAUSSIAN)

    @abstractmethod
    def draw(self, request: DrawRequest, streams: Streams) -> Sample:
        """One replicate's data, before any random features."""

    @classmethod
    def draw_each(
        cls, wanted: Sequence[tuple[Self, DrawRequest]], streams: Streams
    ) -> Iterator[Sample]:
        """The samples of one `family`, which come in ascending order of d, as they are fitted."""
        for population, request in wanted:
            yield population.on_features(population.draw(request, streams), streams)

    def on_features(self, sample: Sample, streams: Streams) -> Sample:
        if self.features is None:
            return sample
        return sample.on_features(partial(FeatureMap, self.features, self.n, self.d, streams))

    def responses(self, request: DrawRequest) -> Responses:
        """What the columns of a sample's responses are."""
        return Responses(request.draws)

    def shape(self, request: DrawRequest) -> Shape:
        return Shape(self.d, self.fitted_columns, is_mapped=self.features is not None)

    @property
    def family(self) -> Hashable:
        """What populations have in common if `draw_each` shares work among them."""
        return self

    def unscaled(self) -> Self:
        """The population whose fits serve this one too, if they are linear in y."""
        return self

    def departures(self) -> dict[str, Any]:
        """The settings in which it differs from the isotropic linear model."""
        return {"data": self} | (self.features.departures() if self.features else {})

    @property
    def user_code(self) -> list[Any]:
        """The user's own code in each of its parts, or None."""
        return [getattr(self.features and self.features.activation, "code", None)]

    def formula_arguments(self) -> dict[str, Any]:
        """What a user's formula may ask for. What is slow or may fail is a function."""
        arguments = {"n": self.n, "d": lambda: self.d, "gamma": self.gamma}
        if self.features:
            arguments |= {"width": self.features.width, "m": lambda: self.fitted_columns}
        return arguments

    @property
    def response_variance(self) -> float:
        return sum(self.variance_parts)

    @property
    def variance_range(self) -> tuple[float, float]:
        """About the least variance of a fitted column, and the sum of all their variances."""
        return self.column_variance, self.column_variance * self.fitted_columns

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

    @property
    def fitted_columns(self) -> int:
        """The number of coefficients: d, or m with random features."""
        return self.d if self.features is None else self.features.count(self.n)

    @property
    def test_rows(self) -> int:
        return self.test_n or max(self.n, LEAST_TEST_ROWS)

    def counts_per_row(self) -> list[float]:
        """Each count that grows with n, such as d, divided by n."""
        return [self.gamma, self.features.width] if self.features else [self.gamma]

    def at_size(self) -> Self:
        """The population as it is really drawn, after rounding."""
        features = self.features and self.features.at_size(self.n)
        return replace(self, gamma=self.d / self.n, features=features)

    def resized(self, n: int) -> Self:
        """The same problem on n rows. Where it `has_fixed_size`, one that is as much work."""
        return replace(self, n=n)

    def repeated(self, times: int) -> Self:
        """The same problem at that many times its size."""
        return replace(self, n=times * self.n)

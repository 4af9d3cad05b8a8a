"""The base class of populations, which supply the training and test rows.

Its defaults assume nothing about the rows. A subclass must declare each property that lets a
simulation save work.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Any, Self

import numpy as np

from bagrisk.core.errors import SettingError
from bagrisk.core.fields import changed_fields
from bagrisk.core.streams import Streams
from bagrisk.populations.feature_map import FeatureMap, hides_rounding
from bagrisk.populations.features import RandomFeatures
from bagrisk.populations.neurons import Neurons
from bagrisk.populations.profiles import RowClasses
from bagrisk.populations.responses import Responses
from bagrisk.populations.sample import DrawRequest, Sample, Shape
from bagrisk.populations.traits import Growth, KnownLaw

MAX_COLUMNS = 10_000_000
LEAST_TEST_ROWS = 1000


@dataclass(frozen=True)
class Population(ABC):
    """The distribution of n training rows of d = round(γn) columns, and of a test row.

    A subclass needs only `draw`. Each of its fields takes the spec's setting of the same name, and
    enters the cache's keys.

    Attributes
    ----------
    n, gamma : the number of training rows, and the ratio d/n.
    features : the random features on which the fit is made, or None to fit on the columns.
    test_n : the number of test rows, where a metric needs them. By default max(n, 1000).
    has_truth : whether a test row's target is E[y | x], and not y. Only then is there a risk.
    has_numbers : whether the squared error of y means something.
    has_labels : whether y is ±1.
    has_columns : whether X's columns, and a fit's coefficients, mean something.
    law, growth : what is known of the distribution, and how it changes as n and d grow.
    noise_variance : the variance of y about a test row's target.
    column_variance : the rough variance of an entry of X.
    variance_parts : the rough variance of y, split by its sources.
    """

    n: int
    gamma: float
    features: RandomFeatures | None = field(default=None, kw_only=True)
    test_n: int | None = field(default=None, kw_only=True)

    has_truth = False
    has_numbers = True
    has_labels = False
    has_columns = True
    law = KnownLaw()
    growth = Growth()
    noise_variance = 0.0
    column_variance = 1.0
    variance_parts = tuple[float, ...]([1.0])

    @abstractmethod
    def draw(self, request: DrawRequest, streams: Streams) -> Sample:
        """Return one replicate's data, before any random features.

        Parameters
        ----------
        request : what the learner needs of the sample, such as the number of responses.
        streams : the replicate's source of random numbers.
        """

    @classmethod
    def draw_each(
        cls, wanted: Sequence[tuple[Self, DrawRequest]], streams: Streams
    ) -> Iterator[Sample]:
        """Yield a sample, on any random features, for each (population, request) in `wanted`.

        Neighbours in `wanted` that differ only in their random features share their rows and
        their neurons.
        """
        draw = cls.drawer(wanted, streams)
        for _, neighbours in groupby(wanted, lambda each: (each[0].before_features, each[1])):
            alike = list(neighbours)
            sample, last, neurons = draw(*alike[0]), alike[-1][0], None
            if last.features:
                neurons = Neurons(last.n, last.d, streams, 0)
                neurons.weights(last.fitted_columns)  # the widest, so that W is drawn in one piece
            for population, _ in alike:
                yield population.on_features(sample, streams, neurons)

    @classmethod
    def drawer(
        cls, wanted: Sequence[tuple[Self, DrawRequest]], streams: Streams
    ) -> Callable[[Self, DrawRequest], Sample]:
        """Return a function that draws each of the `wanted` samples, before any random features.

        The populations are of one `family` and in ascending order of d, so a subclass may share
        work among them.
        """
        return lambda population, request: population.draw(request, streams)

    def on_features(
        self, sample: Sample, streams: Streams, shared: Neurons | None = None
    ) -> Sample:
        """Return the sample mapped to the random features, or unchanged if there are none.

        `shared` has the neurons that other cases have used on this sample, if any have.
        """
        if (features := self.features) is None:
            return sample

        def feature_map(member: int) -> FeatureMap:
            neurons = (member == 0 and shared) or Neurons(self.n, self.d, streams, member)
            return FeatureMap(
                features, self.n, neurons, self.row_classes, in_single=self._in_single
            )

        return sample.on_features(feature_map)

    @cached_property
    def _in_single(self) -> bool:
        """Whether the inputs of the random features are computed in single precision."""
        if not (self.features and self.row_classes):
            return False
        variances = np.vstack([classes.variances for classes in self.row_classes.values()])
        return hides_rounding(self.features, self.n, variances)

    @property
    def row_classes(self) -> dict[str, RowClasses]:
        """The classes of the "training" and "test" rows, which surrogate features need."""
        return {}

    @cached_property
    def before_features(self) -> Hashable:
        """A key that is equal for populations that differ only in their random features."""
        return replace(self, features=None), self.features is None

    def responses(self, request: DrawRequest) -> Responses:
        """Return a description of the response vectors y that a sample will hold for its one X.

        The description says how many vectors there are, and how a metric is averaged over their
        fits. `request` says what the learner needs of the sample.
        """
        return Responses(request.draws)

    def shape(self, request: DrawRequest) -> Shape:
        """Return a sample's numbers of columns, and the other facts that decide its cost.

        `request` says what the learner needs of the sample.
        """
        return Shape(self.d, self.fitted_columns, is_mapped=self.features is not None)

    @property
    def family(self) -> Hashable:
        """A key that groups the populations whose replicates are run together, to share bags."""
        return self.draw_key

    @property
    def draw_key(self) -> Hashable:
        """A key that groups the populations that take their rows from one draw.

        It serves only to plan and to count the work. For example, populations that differ only in
        γ may take their columns from one matrix.
        """
        return self.before_features

    @property
    def design_key(self) -> Hashable:
        """A key that groups the populations that are likely to draw the very same X.

        It serves only to save work, since the matrices themselves are compared.
        """
        return self

    def unscaled(self) -> Self:
        """Return this population with its signal and noise at scale 1, where it has such scales.

        Fits that are linear in y are made once on the result, and rescaled to serve this one.
        """
        return self

    @cached_property
    def non_default_settings(self) -> dict[str, Any]:
        """The settings in which this population differs from the isotropic linear model."""
        own = {k: v for k, v in changed_fields(self).items() if k not in ("features", "test_n")}
        of_features = self.features.non_default_settings() if self.features else {}
        return {"data": self} | of_features | own

    @property
    def user_code(self) -> list[Any]:
        """The user-written functions or classes that this population uses, such as an activation.

        The list has an entry for each setting that is examined, which is None if it is built in.
        """
        parts = [self.features and self.features.activation, *changed_fields(self).values()]
        return [getattr(part, "code", None) for part in parts]

    def formula_arguments(self) -> dict[str, Any]:
        """Return the values that a user's formula may ask for, by name.

        A value that is slow to find, or may fail, is given as a function of no arguments.
        """
        arguments = {"n": self.n, "d": lambda: self.d, "gamma": self.gamma}
        if self.features:
            arguments |= {"width": self.features.width, "m": lambda: self.fitted_columns}
        return arguments

    @property
    def response_variance(self) -> float:
        return sum(self.variance_parts)

    @property
    def variance_range(self) -> tuple[float, float]:
        """Roughly the least variance of a fitted column, and the sum of all their variances."""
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

    def at_size(self) -> Self:
        """Return the population as it is really drawn, with d and m rounded to integers."""
        features = self.features and self.features.at_size(self.n)
        return replace(self, gamma=self.d / self.n, features=features)

    def resized(self, n: int) -> Self:
        """Return this population with `n` rows and the same ratios.

        If a file fixes d, the result serves only to estimate the cost.
        """
        return replace(self, n=n)

    def repeated(self, times: int) -> Self:
        """Return this population with n and d multiplied by the whole number `times`.

        A covariance, profile or signal that was read from a file has a fixed d, and so is enlarged
        by joining `times` copies of it.
        """
        return replace(self, n=times * self.n)


class DrawsPairs(ABC):
    """A population that can draw two independent training sets with the same test rows.

    Comparing the fits to the two separates the squared bias from the variance over the data.
    """

    @abstractmethod
    def draw_pair(
        self, request: DrawRequest, first: Streams, second: Streams
    ) -> tuple[Sample, Sample] | None:
        """Return two independent training samples, with the same true coefficients and test rows.

        `first` and `second` supply each sample's random numbers. Any random features are drawn
        separately for each. Return None if no row can serve as a test row for both samples.
        """

"""How one member of the ensemble weighs the training rows.

A sampling draws a member and states the limit law of its weights. To add one, write its class
and list it in `SAMPLINGS`.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from bagrisk.core.arrays import Array
from bagrisk.core.errors import SettingError
from bagrisk.core.streams import StreamName
from bagrisk.ensembles import weight_laws
from bagrisk.ensembles.bag import Bag
from bagrisk.ensembles.orthonormal import orthonormal_columns
from bagrisk.ensembles.weight_laws import WeightLaw


class Sampling(ABC):
    """A way to draw one member's row weights, or its sketch. A subclass needs `draw` and `law`.

    Attributes
    ----------
    takes_theta : whether the constructor takes θ, the share of rows kept, as its argument.
    largest_theta : the largest θ that it may be given.
    mixes_rows : whether `draw` gives a dense sketch, and not row weights.
    may_be_skewed : whether a few heavy rows can carry most of a fit.
    has_independent_weights : whether each row's weight is drawn alone, whatever n is.
    stream : the name of its random numbers. Changing it changes the draws for every seed.
    """

    stream: ClassVar[str] = "Sampling"
    takes_theta: ClassVar[bool] = False
    largest_theta: ClassVar[float] = 1.0
    mixes_rows: ClassVar[bool] = False
    may_be_skewed: ClassVar[bool] = False
    has_independent_weights: ClassVar[bool] = False

    @abstractmethod
    def draw(self, rng: Generator, n: int) -> Array:
        """Draw one member's row weights, of shape (n,).

        If `mixes_rows` is set, draw a sketch matrix of shape (sketched rows, n) instead.

        Parameters
        ----------
        rng : the generator to take random numbers from.
        n : the number of training rows.
        """

    @abstractmethod
    def law(self) -> WeightLaw:
        """Return the law of a row's weight as n grows; for a sketch S, of SᵀS's eigenvalues."""

    @property
    def stream_name(self) -> object:
        """The key that seeds this sampling's random numbers.

        The key joins the sampling's fixed name, `stream`, to the values of its parameters, so
        that samplings which differ in either get different random numbers.
        """
        parameters = ", ".join(f"{name}={value!r}" for name, value in vars(self).items())
        return StreamName(f"{self.stream}({parameters})")

    def bag(self, rng: Generator, n: int) -> Bag:
        """Draw one member's bag of weights, or its sketch, on n training rows."""
        drawn = self.draw(rng, n)
        return Bag(sketch=drawn) if self.mixes_rows else Bag(weights=drawn)

    def with_theta(self, theta: float) -> "Sampling":
        """Return this sampling set to keep the share `theta` of the rows.

        A sampling that has no such setting is returned unchanged.
        """
        return self

    def at_size(self, n: int) -> "Sampling":
        """Return this sampling with θ as it really is on n rows, once counts are rounded."""
        return self

    def size_variance(self, n: float, theta: float) -> float:
        """Return the variance of the number of rows in a bag of mean size `theta` · n."""
        return 0.0

    def is_constant(self) -> bool:
        """Return whether the sampling always gives every row the same weight.

        All members then see the same rows, so one fit can stand for any number of them.
        """
        return self.law().is_constant


@dataclass(frozen=True)
class RatioSampling(Sampling):
    """A sampling that keeps a chosen share θ of the rows."""

    takes_theta = True
    theta: float

    def law(self) -> WeightLaw:
        return weight_laws.bernoulli(self.theta)

    def with_theta(self, theta: float) -> Sampling:
        return replace(self, theta=theta)


class FixedSizeSampling(RatioSampling):
    """A sampling whose members all have round(θn) rows."""

    def rows(self, n: int) -> int:
        return _count(self.theta, n)

    def at_size(self, n: int) -> Sampling:
        return replace(self, theta=self.rows(n) / n)


@dataclass(frozen=True)
class AllRows(Sampling):
    """No sampling: every member gives every row the weight 1."""

    stream = "AllRows"
    has_independent_weights = True

    def draw(self, rng: Generator, n: int) -> Array:
        return np.ones(n)

    def law(self) -> WeightLaw:
        return weight_laws.bernoulli(1.0)


class Bernoulli(RatioSampling):
    """A sampling that gives each row, independently, the weight 1 with probability θ, or else 0."""

    stream = "Bernoulli"
    has_independent_weights = True

    def draw(self, rng: Generator, n: int) -> Array:
        return (rng.random(n) < self.theta).astype(np.float64)

    def size_variance(self, n: float, theta: float) -> float:
        return n * theta * (1 - theta)


class Subsample(FixedSizeSampling):
    """A sampling that gives the weight 1 to round(θn) rows, drawn without replacement."""

    stream = "Subsample"

    def draw(self, rng: Generator, n: int) -> Array:
        return rng.permuted((np.arange(n) < self.rows(n)).astype(np.float64))


class Multinomial(RatioSampling):
    """The bootstrap: a row's weight is its count among round(ρn) draws with replacement.

    ρ = −log(1 − θ), so that a share θ of the rows is drawn. ρ = 1 is Efron's bootstrap.
    """

    stream = "Multinomial"
    largest_theta = 1 - 1e-9

    def __init__(self, theta: float) -> None:
        if theta >= 1:
            raise SettingError(
                "theta", "multinomial needs θ < 1: no number of draws is sure to hit every row"
            )
        super().__init__(theta)

    def draws(self, n: int) -> int:
        return _count(-math.log1p(-self.theta), n)

    def draw(self, rng: Generator, n: int) -> Array:
        return np.bincount(rng.integers(n, size=self.draws(n)), minlength=n).astype(np.float64)

    def law(self) -> WeightLaw:
        return weight_laws.poisson(self.theta)

    def at_size(self, n: int) -> Sampling:
        return Multinomial(-math.expm1(-self.draws(n) / n))

    def size_variance(self, n: float, theta: float) -> float:
        return n * (1 - theta) * (theta + (1 - theta) * math.log1p(-theta))


@dataclass(frozen=True)
class Jackknife(Sampling):
    """A sampling that leaves out one random row, and gives the others the weight 1."""

    stream = "Jackknife"

    def draw(self, rng: Generator, n: int) -> Array:
        return (np.arange(n) != rng.integers(n)).astype(np.float64)

    def law(self) -> WeightLaw:
        return weight_laws.bernoulli(1.0)

    def at_size(self, n: int) -> Sampling:
        if n == 1:
            raise SettingError("n", "the jackknife leaves a row out, so it needs at least 2")
        return Subsample((n - 1) / n)

    def is_constant(self) -> bool:
        return False


@dataclass(frozen=True)
class Exponential(Sampling):
    """Independent Exp(1) weights: the Bayesian bootstrap."""

    stream = "Exponential"
    has_independent_weights = True

    def draw(self, rng: Generator, n: int) -> Array:
        return rng.standard_exponential(n)

    def law(self) -> WeightLaw:
        return weight_laws.exponential()


@dataclass(frozen=True)
class Discrete(Sampling):
    """A sampling that draws each row's weight independently from `values`, by `probabilities`."""

    stream = "Discrete"
    has_independent_weights = True
    may_be_skewed = True
    values: tuple[float, ...]
    probabilities: tuple[float, ...]

    def __post_init__(self) -> None:
        if len(self.values) != len(self.probabilities):
            raise SettingError("sampling", "give one probability for each of the values")
        if not np.dot(self.values, self.probabilities) > 0:
            raise SettingError("sampling", "some value above 0 needs a probability above 0")

    def draw(self, rng: Generator, n: int) -> Array:
        return rng.choice(np.array(self.values), size=n, p=self.probabilities)

    def law(self) -> WeightLaw:
        values, probabilities = np.array(self.values), np.array(self.probabilities)
        kept = (values > 0) & (probabilities > 0)
        theta = math.fsum(probabilities[kept]) / math.fsum(probabilities)
        return weight_laws.proportional(values[kept], probabilities[kept], theta)

    def size_variance(self, n: float, theta: float) -> float:
        return n * theta * (1 - theta)


class OrthogonalSketch(FixedSizeSampling):
    """A sketch whose round(θn) orthonormal rows span a uniformly random subspace."""

    stream = "OrthogonalSketch"
    mixes_rows = True

    def draw(self, rng: Generator, n: int) -> Array:
        # The loss depends on SᵀS alone, so the signs that QR picks do not matter.
        return orthonormal_columns(rng.standard_normal((self.rows(n), n)).T).T


class GaussianSketch(FixedSizeSampling):
    """A sketch matrix with round(θn) rows of independent N(0, 1/n) entries."""

    stream = "GaussianSketch"
    mixes_rows = True

    def draw(self, rng: Generator, n: int) -> Array:
        return rng.standard_normal((self.rows(n), n)) / math.sqrt(n)

    def law(self) -> WeightLaw:
        return weight_laws.marchenko_pastur(self.theta)


SAMPLINGS: dict[str, type[Sampling]] = {
    "none": AllRows,
    "bernoulli": Bernoulli,
    "subsample": Subsample,
    "multinomial": Multinomial,
    "jackknife": Jackknife,
    "exponential": Exponential,
    "orthogonal": OrthogonalSketch,
    "gaussian": GaussianSketch,
}


def named_sampling(name: str, theta: float) -> Sampling:
    """Return the sampling called `name` in `SAMPLINGS`. One that takes no θ ignores `theta`."""
    kind = SAMPLINGS[name]
    return kind(theta) if issubclass(kind, RatioSampling) else kind()


def takes_theta(value: object) -> bool:
    """Return whether `value`, a spec's `sampling` setting, accepts the share of rows θ."""
    kind = SAMPLINGS.get(value) if isinstance(value, str) else getattr(value, "thing", None)
    return isinstance(kind, type) and getattr(kind, "takes_theta", False)


def _count(ratio: float, n: int) -> int:
    count = round(ratio * n)
    if count == 0:
        raise SettingError("theta", f"a bag of the n = {n} rows rounds to none; raise theta or n")
    return count

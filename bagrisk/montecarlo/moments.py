"""The quadratic forms of one fitted ensemble, from which every metric follows."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from bagrisk.model.arrays import Array
from bagrisk.model.margins import Margins
from bagrisk.model.scenario import Scenario


class Residuals(Protocol):
    """What the metrics need of a `Sample`."""

    @property
    def draws(self) -> int: ...

    @property
    def is_scaled(self) -> bool: ...

    def test_residuals(self, coefficients: Array, /) -> Array: ...

    def train_residuals(self, coefficients: Array, /) -> Array: ...


@dataclass(frozen=True, eq=False)
class Ensembles:
    """For each size, the mean fit of that many members to the `sample`. See `Fit` for `splits`."""

    sample: Residuals
    means: dict[int, Array]
    splits: bool = True
    support: float = np.nan


@dataclass(frozen=True, eq=False)
class Fit:
    """Coefficients for the two sides of a quadratic form, with a column for each response.

    A finite ensemble stands on both sides. For B = ∞ two independent ensembles do, which leaves
    out exactly the pairs of a member with itself, and so has no bias. The fit `splits` if its
    signal's and its noise's columns really are those of a bias and a variance.
    """

    left: Array
    right: Array
    splits: bool = True
    support: float = np.nan  # the share of a member's coefficients that are not 0


@dataclass(frozen=True, eq=False)
class Moments:
    """What `bagrisk.metrics` measures from. `ridge_fit` fits the equivalent ridge."""

    scenario: Scenario
    sample: Residuals
    fit: Fit
    ridge_fit: Callable[[], Array] | None

    @cached_property
    def _risk_parts(self) -> tuple[float, float]:
        return self._from_signal_and_noise(self.sample.test_residuals)

    @property
    def risk(self) -> float:
        return sum(self._risk_parts)

    @property
    def bias(self) -> float:
        return self._risk_parts[0] if self.fit.splits else np.nan

    @property
    def variance(self) -> float:
        return self._risk_parts[1] if self.fit.splits else np.nan

    @property
    def test_error(self) -> float:
        """Under noise of infinite variance there is nothing to measure."""
        noise = self.scenario.noise_variance
        return self.risk + noise if noise < np.inf else np.nan

    def mean_over_labels(self, name: str) -> float:
        """A property of `Margins`, from each response's overlaps on a new row."""
        truth = -self.sample.test_residuals(np.zeros_like(self.fit.left))
        left, right = (
            self.sample.test_residuals(b) + truth for b in (self.fit.left, self.fit.right)
        )
        pairs = (truth, truth), (truth, (left + right) / 2), (left, right)
        overlaps = np.array([np.vecdot(a.T, b.T)[: self.sample.draws] for a, b in pairs])
        return float(np.mean([getattr(Margins(*column), name) for column in overlaps.T]))

    @cached_property
    def train_error(self) -> float:
        return sum(self._from_signal_and_noise(self.sample.train_residuals))

    @cached_property
    def norm2(self) -> float:
        # An intercept, which would come after the d coefficients, is no part of β̂.
        count = self.scenario.population.fitted_columns
        return sum(self._from_signal_and_noise(lambda coefficients: coefficients[:count]))

    @property
    def ridge_distance2(self) -> float:
        if self.ridge_fit is None:
            return np.nan
        ridge = self.ridge_fit()
        return sum(self._from_signal_and_noise(lambda coefficients: coefficients - ridge))

    def _from_signal_and_noise(self, vectors_of: Callable[[Array], Array]) -> tuple[float, float]:
        """The mean inner product of the two sides' vectors, over signals and over noises."""
        left = vectors_of(self.fit.left)
        right = left if self.fit.right is self.fit.left else vectors_of(self.fit.right)
        products = np.einsum("ij,ij->j", left, right)
        signal, noise = products[: -self.sample.draws].mean(), products[-self.sample.draws :].mean()
        if self.sample.is_scaled:
            return signal, noise
        return self.scenario.r**2 * signal, self.scenario.sigma**2 * noise

"""The metrics of one fitted ensemble. Most are quadratic forms in its coefficients."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.populations.sample import Sample
from bagrisk.scenario import Scenario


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

    An ensemble that was fitted whole stands on both sides. For B = ∞ two independent ensembles do,
    which leaves out exactly the pairs of a member with itself, and so has no bias. The fit
    `splits` if its signal's and its noise's columns really are those of a bias and a variance.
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

    @property
    def error_rate(self) -> float:
        return float(self._plain_sample.new_rows.error_rate(*self._label_scores).mean())

    @property
    def log_loss(self) -> float:
        return float(self._plain_sample.new_rows.log_loss(*self._label_scores).mean())

    @property
    def adversarial_risk(self) -> float:
        """E(|y − xᵀβ̂| + δ‖β̂‖)² − σ², as the mean over the fits to each real response."""
        sample, delta = self._plain_sample, self.scenario.delta
        if delta == 0:
            return self.risk
        if sample.is_exact:  # its responses are bases, which serve only a quadratic form
            return np.nan
        sides = self.fit.left, self.fit.right
        errors = [self._per_response(self._as_score(sample.test_residuals(b))) for b in sides]
        residuals = sample.new_rows.absolute_residual(errors[0], errors[1], self.scenario.sigma)
        left, right = (self._per_response(self._slopes(b)) for b in sides)
        norms = np.sqrt(np.maximum(np.vecdot(left.T, right.T), 0.0))
        return self.risk + delta**2 * self.norm2 + 2 * delta * float(np.mean(norms * residuals))

    @cached_property
    def train_error(self) -> float:
        return sum(self._from_signal_and_noise(self.sample.train_residuals))

    @cached_property
    def norm2(self) -> float:
        return sum(self._from_signal_and_noise(self._slopes))

    @property
    def ridge_distance2(self) -> float:
        if self.ridge_fit is None:
            return np.nan
        ridge = self.ridge_fit()
        return sum(self._from_signal_and_noise(lambda coefficients: coefficients - ridge))

    @property
    def _plain_sample(self) -> Sample:
        assert isinstance(self.sample, Sample)  # only a fit on X itself has these metrics
        return self.sample

    @cached_property
    def _label_scores(self) -> list[Array]:
        """The true score and the fit's two sides. Labels have no columns for the noise."""
        sample = self._plain_sample
        fitted = [sample.test_design[:, None] * b for b in (self.fit.left, self.fit.right)]
        return [self._as_score(one[:, : sample.draws]) for one in (sample.test_truth, *fitted)]

    def _slopes(self, coefficients: Array) -> Array:
        """An intercept, which would come after the d coefficients, is no part of β̂."""
        return coefficients[: self.scenario.population.fitted_columns]

    def _as_score(self, columns: Array) -> Array:
        """With an intercept in the last row, as `NewRows` takes them."""
        if self._plain_sample.has_intercept:
            return columns
        return np.vstack([columns, np.zeros(columns.shape[1])])

    def _per_response(self, columns: Array) -> Array:
        """Each signal's column with its noise's added, and then with it taken away."""
        signals, noises = np.hsplit(columns, [-self.sample.draws])
        if not self.sample.is_scaled:
            signals, noises = self.scenario.r * signals, self.scenario.sigma * noises
        return np.hstack([signals + noises, signals - noises])

    def _from_signal_and_noise(self, vectors_of: Callable[[Array], Array]) -> tuple[float, float]:
        """The mean inner product of the two sides' vectors, over signals and over noises."""
        left = vectors_of(self.fit.left)
        right = left if self.fit.right is self.fit.left else vectors_of(self.fit.right)
        products = np.einsum("ij,ij->j", left, right)
        signal, noise = products[: -self.sample.draws].mean(), products[-self.sample.draws :].mean()
        if self.sample.is_scaled:
            return signal, noise
        return self.scenario.r**2 * signal, self.scenario.sigma**2 * noise

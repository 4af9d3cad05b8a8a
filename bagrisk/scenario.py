"""The scenario: one problem in numbers alone, as the theory and the simulator both take it."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

from bagrisk.core.errors import SettingError
from bagrisk.core.fields import changed_fields
from bagrisk.core.user_code import UserCode
from bagrisk.ensembles.ensemble import Ensemble
from bagrisk.learners.learner import Learner
from bagrisk.populations.population import DrawsPairs, Population

LEAST_ROWS, LEAST_COUNT = 48, 8


@dataclass(frozen=True)
class Scenario:
    """One problem to solve or simulate: an ensemble of a learner's fits to a population's rows.

    Attributes
    ----------
    population : where the training and test rows come from.
    ensemble : the number of members, and how each one's rows and columns are drawn.
    learner : how each member is fitted.
    delta : how far an adversary may move a test row, for the adversarial risk.
    equivalent : the setting that chooses a table's theory. It has no effect on a simulation.
    """

    population: Population
    ensemble: Ensemble
    learner: Learner
    delta: float = 0.0
    equivalent: str = field(default="rows", compare=False, repr=False)  # affects the theory only

    def __post_init__(self) -> None:
        if self.learner.needs_labels and not self.population.has_labels:
            remedy = (
                "add response: logistic"
                if self.population.has_truth
                else "give a target of two values"
            )
            raise SettingError("loss", f"the logistic loss needs labels; {remedy}")
        if self.learner.needs_labels and self.ensemble.sampling.mixes_rows:
            problem = "the logistic loss needs labels, and this sketch mixes them"
            raise SettingError("sampling", problem)

    @property
    def is_linear_fit(self) -> bool:
        """Whether the fit is linear in a numeric response y.

        The fit is then the sum of a fit to the signal and a fit to the noise.
        """
        return bool(self.learner.is_linear) and self.population.has_numbers

    @property
    def ignores_rotations(self) -> bool:
        """Whether the fit is linear in y, and predicts the same if X's columns are rotated."""
        has_all_columns = not self.ensemble.has_own_columns
        return self.is_linear_fit and self.learner.ignores_rotations and has_all_columns

    @property
    def has_own_features(self) -> bool:
        """Whether each member draws random features of its own."""
        features = self.population.features
        return features is not None and features.feature_draw == "independent"

    @property
    def has_equal_members(self) -> bool:
        """Whether all the ensemble's members are identical, so that fitting one is enough."""
        is_constant = self.ensemble.has_equal_bags and not self.has_own_features
        return is_constant and self.learner.is_deterministic

    @property
    def has_sources(self) -> bool:
        """Whether the scenario's risk can be split into a squared bias and two variances.

        The variances are over the training data and over the members.
        """
        return isinstance(self.population, DrawsPairs)

    @property
    def user_code(self) -> list[UserCode]:
        """Every function, class or estimator of the user's that simulating this scenario runs."""
        own = [getattr(part, "code", None) for part in (self.learner, self.ensemble.sampling)]
        return [code for code in (*own, *self.population.user_code) if code]

    @property
    def main_metric(self) -> str:
        """The name of the metric that is drawn, judged and minimised by default."""
        if self.population.has_truth:
            return "risk"
        return "log_loss" if self.learner.needs_labels else "test_error"

    @cached_property
    def non_default_settings(self) -> dict[str, Any]:
        """The settings that differ from least squares on the isotropic linear model."""
        own = changed_fields(self) | self.population.non_default_settings
        return own | self.learner.non_default_settings() | changed_fields(self.ensemble)

    def value(self, name: str) -> float:
        """Return the value of a tunable setting: `theta`, `column_share`, `ridge` or `lasso`.

        A penalty that the learner does not have counts as 0.
        """
        return getattr(self.ensemble if hasattr(self.ensemble, name) else self.learner, name, 0.0)

    def with_setting(self, name: str, value: Any) -> Self:
        """Return a copy of the scenario in which the setting `name` has a new value.

        `name` is `theta`, or a field of the ensemble or learner, such as `bags` or `ridge`.
        """
        if name == "theta":
            name, value = "sampling", self.ensemble.sampling.with_theta(value)
        if hasattr(self.ensemble, name):
            return replace(self, ensemble=replace(self.ensemble, **{name: value}))
        return replace(self, learner=replace(self.learner, **{name: value}))

    def at_size(self) -> Self:
        """Return the scenario with its ratios rounded to whole rows and columns, as simulated.

        The limit of the result is the one that a simulation should match.
        """
        population = self.population.at_size()
        ensemble = self.ensemble.at_size(population.n, population.fitted_columns)
        return replace(self, population=population, ensemble=ensemble)

    def counts_per_row(self) -> list[float]:
        """Return the numbers of columns and rows that grow in proportion to n, each divided by n.

        In order, they count the columns d, the columns that carry the signal, the columns that are
        fitted (random features, if any), one member's columns, and one member's rows.
        """
        population, ensemble = self.population, self.ensemble
        gamma, features = population.gamma, population.features
        fitted, of_signal = features.width if features else gamma, population.growth.signal_share
        return [gamma, of_signal * gamma, fitted, ensemble.column_share * fitted, ensemble.theta]

    def least_rows(self) -> int:
        """Return the least n at which this scenario, scaled in proportion, is worth simulating.

        At a smaller n, some count such as the columns d or the rows in a bag would be tiny.
        """
        return max(LEAST_ROWS, math.ceil(LEAST_COUNT / min(self.counts_per_row())))

    def rounding_of_counts(self) -> float:
        """Return the largest relative change from rounding a number of rows or columns.

        The numbers are d, a bag's size and the others in `counts_per_row`, and the sizes of any
        blocks of the covariance or classes of rows.
        """

        def ratios(scenario: Scenario) -> list[float]:
            return [*scenario.counts_per_row(), *scenario.population.growth.block_shares]

        pairs = zip(ratios(self.at_size()), ratios(self), strict=True)
        return max(abs(rounded / exact - 1) for rounded, exact in pairs if exact)

"""The metrics of one fitted ensemble, from its predictions or, exactly, from its coefficients.

A fit comes as two *sides*, and each square in a metric is computed as the product of the sides.
For an ensemble whose members were all fitted, both sides are that ensemble. For infinitely many
members they are two independent ensembles. Their product leaves out exactly the pairs of a member
with itself, and so has no bias.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.learners.predictor import LeftOut, Linear
from bagrisk.montecarlo import normal_rows
from bagrisk.montecarlo.sources import Sources
from bagrisk.populations.responses import Responses
from bagrisk.populations.sample import Moments, Sample
from bagrisk.scenario import Scenario

Sides = tuple[Array, Array]
QUADRATIC = {"risk", "bias", "variance", "test_error", "train_error", "rescaled_train_error"}
QUADRATIC |= {"norm2", "ridge_distance2", "support", "df", "gcv", "loo_error"}


@dataclass(frozen=True, eq=False)
class Measurement:
    """The metrics of one fitted ensemble in one replicate, measured from its predictions.

    Each metric is the attribute of the same name, and is NaN if the fit cannot give it.

    Attributes
    ----------
    scenario, sample : the problem, and the data that were drawn for it.
    responses : how the sample's columns of responses combine into a mean square.
    sides : two fits whose product estimates any square of the ensemble's fit without bias.
    support : the members' mean share of columns in use.
    ridge_fit : a function that fits the equivalent ridge, or returns None if there is none.
    left_out : a function that returns the leave-one-out residuals of each of the two sides.
    sources : a function that splits the risk, by fitting members to two further training sets.
    """

    scenario: Scenario
    sample: Sample
    responses: Responses
    sides: tuple[Any, Any]
    support: Any
    ridge_fit: Callable[[], Linear | None]
    left_out: Callable[[], tuple[LeftOut, LeftOut]]
    sources: Callable[[], Sources]

    def of_each_side(self, function: Callable[[Any], Array]) -> Sides:
        """Return `function` of each of the two estimates of the ensemble's fit, called its sides.

        A metric multiplies the two in place of squaring one, which removes the bias from fitting
        only some members. If all were fitted, the sides coincide and `function` is called once.
        """
        left = function(self.sides[0])
        return left, left if self.sides[1] is self.sides[0] else function(self.sides[1])

    @cached_property
    def train_predictions(self) -> Sides:
        return self.of_each_side(lambda fit: fit.train)

    @cached_property
    def test_predictions(self) -> Sides:
        return self.of_each_side(lambda fit: fit.test)

    @cached_property
    def risk(self) -> float:
        return self.responses.mean_square(*self._errors)

    @property
    def bias(self) -> float:
        return self._bias_and_variance[0]

    @property
    def variance(self) -> float:
        return self._bias_and_variance[1]

    @property
    def squared_bias(self) -> float:
        return self.sources().squared_bias

    @property
    def data_variance(self) -> float:
        return self.sources().data_variance

    @property
    def member_variance(self) -> float:
        return self.sources().member_variance

    @property
    def test_error(self) -> float:
        """The mean squared error on new responses, which is the risk plus the noise's variance.

        It is NaN if the noise has infinite variance.
        """
        noise = self.scenario.population.noise_variance
        return self.risk + noise if noise < math.inf else math.nan

    @cached_property
    def train_error(self) -> float:
        residuals = (self.sample.responses - side for side in self.train_predictions)
        return self.responses.mean_square(*residuals) / self.sample.design.n

    @property
    def rescaled_train_error(self) -> float:
        """Wu and Sun's estimate of the test error: the training error divided by (1 − θ)².

        θ is the share of rows in a bag. The estimate is NaN at θ = 1.
        """
        outside = 1 - self.scenario.ensemble.theta
        return self.train_error / outside**2 if outside > 0 else math.nan

    @property
    def df(self) -> float:
        """The degrees of freedom per row, which is the mean leverage of the training rows."""
        return 1 - self._slack

    @property
    def gcv(self) -> Any:
        """The generalised cross-validation error: the training error divided by (1 − df)².

        It is NaN where the degrees of freedom per row, df, are 1: every member fits all the rows.
        """
        ordinary = self.responses.mean_square(*(side.ordinary for side in self.left_out()))
        error = np.where(np.isnan(ordinary), self.train_error, ordinary / self.sample.design.n)
        return error / np.where(self._slack > 0, self._slack, math.nan) ** 2

    @property
    def loo_error(self) -> float:
        left, right = (side.residuals for side in self.left_out())
        return self.responses.mean_square(left, right) / self.sample.design.n

    @cached_property
    def _slack(self) -> Any:
        return sum(side.slack for side in self.left_out()) / 2

    @property
    def error_rate(self) -> float:
        """The probability of misclassifying a test row, P(sign u ≠ y).

        y is the row's class, ±1, and u is its score minus the cut-off at which the fit switches
        class. A u of 0 counts as half an error.
        """
        test, pairs = self.sample.test, zip(self.test_predictions, self.sides, strict=True)
        margins = (scores - fit.thresholds for scores, fit in pairs)
        errors = _without_scatter(lambda u: (1 - test.mean_labels * np.sign(u)) / 2, *margins)
        return float(np.average(errors, axis=0, weights=test.weights).mean())

    @property
    def log_loss(self) -> float:
        """The mean logistic loss on test rows, E log(1 + exp(−yu)), for score u and class y = ±1.

        The loss is computed as log(1 + exp(u)), minus u where y is 1.
        """
        labels = self.sample.test.mean_labels
        assert labels is not None
        return self.mean_loss(lambda u: np.logaddexp(0, u) - (1 + labels) / 2 * u)

    def mean_loss(self, loss: Callable[[Array], Array]) -> float:
        """Return the ensemble's mean loss over the test rows, and over its fits to each response.

        `loss` maps an array of predictions for the test rows to the loss of each prediction.
        """
        losses = _without_scatter(loss, *self.test_predictions)
        return float(np.average(losses, axis=0, weights=self.sample.test.weights).mean())

    def mean_error(self, size: Callable[[Array], Array]) -> float:
        """Return the mean of `size(prediction − target)` over the test rows and the draws of y.

        `size` is a function such as the absolute value. The predictions are those of fits to the
        whole response y, and not to its signal or its noise alone.
        """
        test = self.sample.test
        errors = (self.responses.observed(side - test.targets) for side in self.test_predictions)
        return float(np.average(_without_scatter(size, *errors), 0, test.weights).mean())

    def is_quadratic(self, metric: str) -> bool:
        """Return whether the metric needs only means of squares and products of the fit's values.

        Such a metric can be measured at many values of a penalty in one pass.
        """
        return metric in QUADRATIC or (metric == "adversarial_risk" and self.scenario.delta == 0)

    @property
    def norm2(self) -> float:
        return math.nan

    ridge_distance2 = adversarial_risk = norm2

    @cached_property
    def _errors(self) -> Sides:
        """A pair of estimates of the ensemble's prediction errors on the test rows.

        Their inner product estimates the risk without bias, even if only some of the members were
        fitted. If all were fitted, the two are equal.
        """
        left, right = map(self.sample.test.errors, self.test_predictions)
        return left, right

    @cached_property
    def _bias_and_variance(self) -> tuple[float, float]:
        return self.responses.bias_and_variance(*self._errors, self.test_predictions[0])


class ExactMeasurement(Measurement):
    """The metrics of a linear fit, computed from its coefficients and the population's moments.

    The risk is then exact. If the rows are normal, no metric needs any test rows.
    """

    @cached_property
    def train_predictions(self) -> Sides:
        return self.of_each_side(lambda fit: fit.predict(self.sample.design.matrix))

    @cached_property
    def test_predictions(self) -> Sides:
        return self.of_each_side(lambda fit: fit.predict(self.sample.test.rows))

    @cached_property
    def norm2(self) -> float:
        return self.responses.mean_square(*self.of_each_side(lambda fit: fit.slopes))

    @property
    def ridge_distance2(self) -> float:
        if (ridge := self.ridge_fit()) is None:
            return math.nan
        distances = self.of_each_side(lambda fit: fit.slopes - ridge.slopes)
        return self.responses.mean_square(*distances)

    @property
    def error_rate(self) -> float:
        if not self.scenario.population.law.has_normal_rows:
            return super().error_rate
        margins = self.of_each_side(
            lambda fit: self._moments.score(fit.slopes, fit.intercepts - fit.thresholds)
        )
        return float(normal_rows.error_rate(self._moments.true_score, *margins).mean())

    @property
    def log_loss(self) -> float:
        if not self.scenario.population.law.has_normal_rows:
            return super().log_loss
        return float(normal_rows.log_loss(self._moments.true_score, *self._scores).mean())

    @property
    def adversarial_risk(self) -> float:
        """The risk when an adversary may move each test row x by a distance δ.

        It is E(|y − xᵀβ̂| + δ‖β̂‖)² − σ², for fitted coefficients β̂ and noise variance σ²,
        averaged over the fits to each observed response.
        """
        population, delta = self.scenario.population, self.scenario.delta
        if delta == 0:
            return self.risk
        left, right = (self.responses.observed(fit.slopes) for fit in self.sides)
        norms = np.sqrt(np.maximum(np.vecdot(left.T, right.T), 0.0))
        sigma, observed = math.sqrt(population.noise_variance), self.responses.observed
        if population.law.has_normal_rows:
            left, right = map(observed, self._errors)
            residuals = normal_rows.absolute_residual(left, right, sigma)
        else:
            errors = (observed(side - self.sample.test.targets) for side in self.test_predictions)
            folded = partial(normal_rows.folded_mean, deviation=sigma)
            residuals = _without_scatter(folded, *errors).mean(axis=0)
        return self.risk + delta**2 * self.norm2 + 2 * delta * float(np.mean(norms * residuals))

    @cached_property
    def _scores(self) -> Sides:
        return self.of_each_side(lambda fit: self._moments.score(fit.slopes, fit.intercepts))

    @cached_property
    def _errors(self) -> Sides:
        (left, right), truth = self._scores, self._moments.true_score
        return left - truth, right - truth

    @cached_property
    def _bias_and_variance(self) -> tuple[float, float]:
        return self.responses.bias_and_variance(*self._errors, self._scores[0])

    @property
    def _moments(self) -> Moments:
        assert self.sample.moments is not None
        return self.sample.moments


def _without_scatter(loss: Callable[[Array], Array], left: Array, right: Array) -> Array:
    """Return an estimate of `loss` at an ensemble's predictions, from two noisy estimates of them.

    `left` and `right` are independent, so the error of their mean is distributed like half their
    difference. The loss is evaluated with that error added at one and two times its variance, and
    a parabola extrapolates back to no error. This is Cook and Stefanski's simulation extrapolation.
    """
    centre, error = (left + right) / 2, (left - right) / 2
    if not error.any():
        return loss(centre)
    once, twice = ((loss(centre + e) + loss(centre - e)) / 2 for e in (error, 2**0.5 * error))
    return 3 * loss(centre) - 3 * once + twice

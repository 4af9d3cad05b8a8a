"""The theory of Huber's loss, the logistic loss and the lasso: the cases covered, and metrics."""

import math
from typing import ClassVar

import numpy as np

from bagrisk.core.reasons import Refusal
from bagrisk.learners.losses import Huber, Logistic
from bagrisk.limits.adversary import with_adversarial_risk
from bagrisk.limits.few_columns import is_on_few_columns
from bagrisk.limits.limit import Limit, sources
from bagrisk.limits.linear_model import ANY_SIGNAL, OWN_COLUMNS, LinearModelTheory, LinearScenario
from bagrisk.limits.losses.columns import signal_power
from bagrisk.limits.losses.labels import LabelEquations, separable_ratio
from bagrisk.limits.losses.rows import ResidualEquations
from bagrisk.limits.losses.saddle import solve_member, solve_pair
from bagrisk.limits.losses.scores import NormalScores
from bagrisk.limits.spectrum import spectrum_of
from bagrisk.limits.theory import ANY, SlowlyApproached


class LossTheory(LinearModelTheory, SlowlyApproached[LinearScenario]):
    """The theory of Huber's loss, the logistic loss, the lasso and labels, on the linear model."""

    name = "other losses and the lasso"
    understands: ClassVar = {
        **ANY_SIGNAL,
        **OWN_COLUMNS,
        "loss": (Huber, Logistic),
        "lasso": ANY,
        "response": ("logistic",),
    }
    trigger_settings = ("loss", "lasso", "response")

    def uncovered(self, scenario: LinearScenario) -> dict[str, str]:
        population, ensemble, uncovered = scenario.population, scenario.ensemble, {}
        if ensemble.sampling.mixes_rows:
            uncovered["sampling"] = "a sketch that mixes rows"
        if ensemble.mixes_columns:
            uncovered["column_sampling"] = "a sketch that mixes columns"
        is_tied_to_columns = scenario.learner.lasso > 0 or ensemble.has_own_columns
        if is_tied_to_columns and not population.covariance.is_diagonal:
            uncovered["covariance"] = "correlated columns with a lasso or a column_share"
        if (cause := _where_few_columns_matter(scenario)) and is_on_few_columns(population):
            uncovered["signal"] = f"a signal on few columns {cause}"
        return uncovered

    def is_large_enough(self, scenario: LinearScenario, tolerance: float) -> bool:
        """Return whether n is so large that nearly every bag has a unique fit.

        This matters only for a loss other than the squared one, with no penalty. Not one bag in
        millions may then have too few rows for its loss.
        """
        if self.objections(scenario):
            return True
        population, ensemble, learner = scenario.population, scenario.ensemble, scenario.learner
        if learner.ridge > 0 or learner.lasso > 0 or learner.loss.is_quadratic:
            return True
        n, threshold = population.n, self.threshold_theta(scenario)
        variance = ensemble.size_variance(n, ensemble.theta, population.d)
        if learner.loss.needs_labels:  # the rows that it takes to stop a separation vary too
            variance += (n * threshold) ** 2 / (ensemble.column_share * population.d)
        return n * (ensemble.theta - threshold) >= 7 * math.sqrt(variance)

    def is_slow(self, scenario: LinearScenario) -> bool:
        return True

    def why_undefined(self, scenario: LinearScenario) -> Refusal | None:
        if scenario.learner.ridge > 0 or scenario.learner.lasso > 0:
            return None
        if (threshold := self.threshold_theta(scenario)) < scenario.ensemble.theta * (1 - 1e-12):
            return None
        if scenario.learner.loss.needs_labels:
            cause = "a bag's labels are separable, so the logistic loss has no minimiser"
        else:
            cause = "a bag has no more rows than columns, so the loss has no unique minimiser"
        problem = f"{cause} (it would need θ above {threshold:.4g}); give a ridge or a lasso"
        return Refusal("ridge", problem)

    def threshold_theta(self, scenario: LinearScenario) -> float:
        share = scenario.ensemble.column_share
        columns = share * spectrum_of(scenario.population).rank
        if not scenario.learner.loss.needs_labels:
            return columns
        return columns / separable_ratio(signal_power(scenario), share)

    def limit(self, scenario: LinearScenario) -> Limit:
        limit = self._limit_of_fit(scenario)
        if scenario.population.law.has_normal_noise:
            return with_adversarial_risk(limit, scenario)
        return limit

    def _limit_of_fit(self, scenario: LinearScenario) -> Limit:
        population, ensemble, learner = scenario.population, scenario.ensemble, scenario.learner
        power = signal_power(scenario)
        has_nothing_to_fit = population.has_numbers and power == population.sigma == 0
        if (
            math.inf in (learner.ridge, learner.lasso)
            or has_nothing_to_fit
            or not ensemble.column_share
        ):
            metrics = _metrics(scenario, power, 0.0, 0.0, NormalScores(power, 0.0, 0.0))
            return Limit(metrics | sources(power, power, power))
        if learner.loss.is_quadratic and population.noise_variance == math.inf:
            return Limit(dict.fromkeys(["risk", "norm2", "test_error"], math.inf))

        rows = ResidualEquations(scenario) if population.has_numbers else LabelEquations(scenario)
        columns, stability = solve_member(scenario, rows)
        member, spread = columns.overlaps(), np.zeros(2)
        if ensemble.bags > 1 and not ensemble.has_equal_bags:
            spread = solve_pair(columns, rows)
        gain = spread * (1 - 1 / ensemble.bags)
        scores = NormalScores(power, member.with_signal, member.with_itself - gain[0])
        is_dense = not scenario.population.covariance.is_diagonal
        support = 1.0 if is_dense else columns.support
        metrics = _metrics(
            scenario, member.risk - gain[0], columns.norm2 - gain[1], support, scores
        )
        if ensemble.bags > 1 or ensemble.has_equal_bags:
            apart = float(columns.spreads(columns.moments.power)[0])  # with no noise in common
            metrics |= sources(member.risk - apart, member.risk - float(spread[0]), member.risk)
        leverage = rows.weights / (1 + member.susceptibility * rows.weights)
        carrying = (rows.chances @ leverage) ** 2 / (rows.chances @ leverage**2)
        return Limit(metrics, stability, float(carrying))


def _metrics(
    scenario: LinearScenario, risk: float, norm2: float, support: float, scores: NormalScores
) -> dict[str, float]:
    risk, norm2 = max(float(risk), 0.0), max(float(norm2), 0.0)
    metrics = {"risk": risk, "norm2": norm2, "support": support}
    if scenario.population.response == "logistic":
        return metrics | {"error_rate": scores.error_rate, "log_loss": scores.log_loss}
    return metrics | {"test_error": risk + scenario.population.noise_variance}


def _where_few_columns_matter(scenario: LinearScenario) -> str:
    """Return why a signal on few columns would break this scenario's theory, or "" if it wouldn't.

    The text ends a message. The theory needs normal scores, whose variances and covariances do not
    vary from fit to fit.
    """
    population = scenario.population
    if scenario.ensemble.has_own_columns:
        return "with a column_share, where one mask changes the whole fit"
    if population.response == "linear" and scenario.learner.loss.is_quadratic:
        return ""
    if population.entries != "gaussian":
        return f"with {population.entries} entries, where its score is not normal"
    if population.signal.is_random:
        return "(a random one, on this steep spectrum), whose strength varies from draw to draw"
    return ""

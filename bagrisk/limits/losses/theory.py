"""The theory of other losses: which cases it covers, and their metrics."""

import math

import numpy as np

from bagrisk.ensembles.column_samplings import DENSE
from bagrisk.learners.losses import LOGISTIC, SQUARED
from bagrisk.limits.adversary import with_adversarial_risk
from bagrisk.limits.few_columns import is_on_few_columns
from bagrisk.limits.linear import LinearTheory
from bagrisk.limits.losses.columns import signal_power
from bagrisk.limits.losses.labels import LabelRows, separable_ratio
from bagrisk.limits.losses.margins import Margins
from bagrisk.limits.losses.rows import ResidualRows
from bagrisk.limits.losses.saddle import solve_member, solve_pair
from bagrisk.limits.spectrum import spectrum_of
from bagrisk.limits.theory import Limit, Refusal, Theory
from bagrisk.scenario import Scenario


class LossTheory(Theory):
    name = "other losses and the lasso"
    understands = LinearTheory.understands | frozenset(
        ["loss", "lasso", "response", "noise", "column_share", "column_sampling"]
    )
    model = frozenset(["loss", "lasso", "response"])

    def objections(self, scenario: Scenario) -> list[Refusal]:
        if objections := super().objections(scenario):
            return objections
        population, estimator = scenario.population, scenario.estimator
        is_tied_to_columns = estimator.lasso > 0 or estimator.takes_columns
        uncovered = {
            "sampling": (estimator.sampling.mixes_rows, "a sketch that mixes rows"),
            "column_sampling": (
                estimator.takes_columns and estimator.column_sampling in DENSE,
                "a sketch that mixes columns",
            ),
            "covariance": (
                is_tied_to_columns and not population.covariance.is_diagonal,
                "correlated columns with a lasso or a column_share",
            ),
        }
        if cause := _why_few_columns_matter(scenario):
            uncovered["signal"] = (
                is_on_few_columns(population),
                f"a signal on few columns {cause}",
            )
        return [
            Refusal(setting, f"the theory of {self.name} does not cover {what}")
            for setting, (applies, what) in uncovered.items()
            if applies
        ]

    def is_slow(self, scenario: Scenario) -> bool:
        return True

    def why_undefined(self, scenario: Scenario) -> str:
        estimator = scenario.estimator
        if estimator.ridge > 0 or estimator.lasso > 0:
            return ""
        if (threshold := self.threshold_theta(scenario)) < estimator.theta * (1 - 1e-12):
            return ""
        if estimator.loss == LOGISTIC:
            cause = "a bag's labels are separable, so the logistic loss has no minimiser"
        else:
            cause = "a bag has no more rows than columns, so the loss has no unique minimiser"
        return f"{cause} (it would need θ above {threshold:.4g}); give a ridge or a lasso"

    def threshold_theta(self, scenario: Scenario) -> float:
        share = scenario.estimator.column_share
        columns = share * spectrum_of(scenario.population).rank
        if scenario.estimator.loss != LOGISTIC:
            return columns
        return columns / separable_ratio(signal_power(scenario), share)

    def limit(self, scenario: Scenario) -> Limit:
        limit = self._limit_of_fit(scenario)
        if scenario.population.has_normal_noise:
            return with_adversarial_risk(limit, scenario)
        return limit

    def _limit_of_fit(self, scenario: Scenario) -> Limit:
        estimator, power = scenario.estimator, signal_power(scenario)
        is_linear = scenario.population.response == "linear"
        has_nothing_to_fit = (
            is_linear and power == scenario.sigma == 0
        ) or not estimator.column_share
        if math.inf in (estimator.ridge, estimator.lasso) or has_nothing_to_fit:
            return Limit(_metrics(scenario, power, 0.0, 0.0, Margins(power, 0.0, 0.0)), 1.0, 1.0)
        if estimator.loss == SQUARED and is_linear and scenario.noise_variance == math.inf:
            return Limit(dict.fromkeys(["risk", "norm2", "test_error"], math.inf), 1.0, 1.0)

        rows = ResidualRows(scenario) if is_linear else LabelRows(scenario)
        columns, margin = solve_member(scenario, rows)
        member, gain = columns.overlaps(), np.zeros(2)
        if estimator.bags > 1 and (estimator.takes_columns or not estimator.sampling.is_constant()):
            gain = solve_pair(columns, rows) * (1 - 1 / estimator.bags)
        margins = Margins(power, member.with_signal, member.with_itself - gain[0])
        is_dense = not scenario.population.covariance.is_diagonal
        support = 1.0 if is_dense else columns.support
        metrics = _metrics(
            scenario, member.risk - gain[0], columns.norm2 - gain[1], support, margins
        )
        leverage = rows.weights / (1 + member.susceptibility * rows.weights)
        carrying = (rows.chances @ leverage) ** 2 / (rows.chances @ leverage**2)
        return Limit(metrics, margin, float(carrying))


def _metrics(
    scenario: Scenario, risk: float, norm2: float, support: float, margins: Margins
) -> dict[str, float]:
    risk, norm2 = max(float(risk), 0.0), max(float(norm2), 0.0)
    metrics = {"risk": risk, "norm2": norm2, "support": support}
    if scenario.population.response == "logistic":
        return metrics | {"error_rate": margins.error_rate, "log_loss": margins.log_loss}
    return metrics | {"test_error": risk + scenario.noise_variance}


def _why_few_columns_matter(scenario: Scenario) -> str:
    """The theory needs normal scores, and overlaps that do not vary from fit to fit."""
    population = scenario.population
    if scenario.estimator.takes_columns:
        return "with a column_share, where one mask changes the whole fit"
    if population.response == "linear" and scenario.estimator.loss == SQUARED:
        return ""
    if population.entries != "gaussian":
        return f"with {population.entries} entries, where its score is not normal"
    if population.signal.is_random:
        return "(a random one, on this steep spectrum), whose strength varies from draw to draw"
    return ""

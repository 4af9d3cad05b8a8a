"""Limiting errors of ridge on linear random features, for any covariance and any signal.

The features Wx/√d, for a normal matrix W, are a Gaussian sketch of the columns, with the share
α = m/d, which may exceed 1. So the formulas of `columns.py` apply. In them, two members that share
W count as one member paired with itself, as far as the columns are concerned.
"""

from collections.abc import Collection
from dataclasses import replace
from typing import ClassVar

from bagrisk.limits.columns import dense_terms
from bagrisk.limits.limit import Limit
from bagrisk.limits.linear_model import SIGNALS, LinearModelTheory, LinearScenario
from bagrisk.limits.pairs import ensemble_limit
from bagrisk.limits.theory import ANY
from bagrisk.populations.activations import ACTIVATIONS


class LinearFeatureTheory(LinearModelTheory):
    """The theory of random features with the identity activation, as a sketch of the columns."""

    name = "linear random features"
    understands: ClassVar = {
        **LinearModelTheory.understands,
        "signal": SIGNALS,
        "width": ANY,
        "features": ("surrogate",),
        "feature_draw": ("independent",),
    }
    requires: ClassVar[Collection[str]] = ("width",)

    def uncovered(self, scenario: LinearScenario) -> dict[str, str]:
        features = scenario.population.features
        is_linear = features is not None and features.activation == ACTIVATIONS["identity"]
        return {} if is_linear else {"activation": "this activation"}

    def limit(self, scenario: LinearScenario) -> Limit:
        sketched = scenario.with_setting("column_share", _share(scenario))
        rows, same, different = dense_terms(sketched, "gaussian")
        of_pair = different if scenario.has_own_features else same
        limit = ensemble_limit(scenario, rows, same, of_pair, independent=different)
        of_coefficients = ("norm2", "adversarial_risk")  # these would be of Wᵀb, and not of b
        return replace(
            limit, metrics={k: v for k, v in limit.metrics.items() if k not in of_coefficients}
        )

    def threshold_theta(self, scenario: LinearScenario) -> float:
        return min(_share(scenario) * scenario.population.gamma, super().threshold_theta(scenario))

    def variance_range(self, scenario: LinearScenario) -> tuple[float, float]:
        least, largest = super().variance_range(scenario)
        return _share(scenario) * least, max(_share(scenario), 1.0) * largest


def _share(scenario: LinearScenario) -> float:
    population = scenario.population
    assert population.features is not None
    return population.features.width / population.gamma

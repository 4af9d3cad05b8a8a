"""Every metric: its name, its label in a figure, and how a replicate measures it.

To add one, list it here and give its limit in a theory. Nothing heavy is imported, because
`--help` reads this table.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bagrisk.montecarlo.moments import Moments
    from bagrisk.scenario import Scenario


def _always(scenario: "Scenario") -> bool:
    return True


def _has_coefficients(scenario: "Scenario") -> bool:
    """Whether β̂ estimates β, on identically distributed rows."""
    return scenario.population.is_plain


def _has_residuals(scenario: "Scenario") -> bool:
    return scenario.population.response == "linear"


def _may_split(scenario: "Scenario") -> bool:
    """Whether the fit is linear in y, or is a user's own and may be."""
    return _has_residuals(scenario) and not _is_convex(scenario)


def _has_training_estimate(scenario: "Scenario") -> bool:
    return _has_coefficients(scenario) and _may_split(scenario)


def _has_normal_residuals(scenario: "Scenario") -> bool:
    return _has_coefficients(scenario) and scenario.population.has_normal_noise


def _has_equivalent_ridge(scenario: "Scenario") -> bool:
    return _has_training_estimate(scenario) and not scenario.estimator.needs_columns


def _is_convex(scenario: "Scenario") -> bool:
    return scenario.estimator.objective is None and not scenario.is_linear_fit


def _has_support(scenario: "Scenario") -> bool:
    return _has_coefficients(scenario) and _is_convex(scenario)


def _has_labels(scenario: "Scenario") -> bool:
    return _has_coefficients(scenario) and not _has_residuals(scenario)


@dataclass(frozen=True)
class Metric:
    """`label` may hold Matplotlib's mathematical text, after a space.

    `measure` gives a replicate's value; without it the metric belongs to the theory alone. A
    scenario has the metric if it `applies`. Where its limit is 0, a verdict takes its scale from
    the metric that it is `part_of`. If it goes `by_pairs`, it is a mean over members or over pairs
    of them, so that a few members estimate it without bias for any B.
    """

    label: str
    measure: Callable[["Moments"], float] | None
    applies: Callable[["Scenario"], bool] = _always
    part_of: str | None = None
    by_pairs: bool = True


def rescaled(train_error: Any, theta: float) -> Any:
    """Wu and Sun's estimate of the test error, train_error/(1 − θ)². There is none at θ = 1."""
    return train_error / (1 - theta) ** 2 if theta < 1 else train_error * float("nan")


METRICS = {
    "risk": Metric("risk", lambda fit: fit.risk),
    "bias": Metric("bias", lambda fit: fit.bias, _may_split, part_of="risk"),
    "variance": Metric("variance", lambda fit: fit.variance, _may_split, part_of="risk"),
    "test_error": Metric("test error", lambda fit: fit.test_error, _has_residuals),
    "train_error": Metric("training error", lambda fit: fit.train_error, _may_split),
    "norm2": Metric(
        r"squared norm $\Vert\hat\beta\Vert^2$", lambda fit: fit.norm2, _has_coefficients
    ),
    "adversarial_risk": Metric(
        "adversarial risk", lambda fit: fit.adversarial_risk, _has_normal_residuals, by_pairs=False
    ),
    "ridge_distance2": Metric(
        r"distance to ridge $\Vert\hat\beta - \hat\beta_\lambda\Vert^2$",
        lambda fit: fit.ridge_distance2,
        _has_equivalent_ridge,
        part_of="norm2",
    ),
    "rescaled_train_error": Metric(
        r"training error $/\,(1-\theta)^2$",
        lambda fit: rescaled(fit.train_error, fit.scenario.estimator.theta),
        _has_training_estimate,
    ),
    "ridge_equivalent": Metric(r"equivalent penalty $\lambda$", None, _has_equivalent_ridge),
    "support": Metric("share of columns in use", lambda fit: fit.fit.support, _has_support),
    "error_rate": Metric("error rate", lambda fit: fit.error_rate, _has_labels, by_pairs=False),
    "log_loss": Metric("log loss", lambda fit: fit.log_loss, _has_labels, by_pairs=False),
}
MEASURED = tuple(name for name, metric in METRICS.items() if metric.measure)
SECONDS = "seconds"  # what a timed case has in place of all these


def metrics_of(scenario: "Scenario") -> tuple[str, ...]:
    return tuple(name for name, metric in METRICS.items() if metric.applies(scenario))

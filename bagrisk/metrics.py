"""Every metric: its name, its label in a figure, and how a replicate measures it.

To add one, list it here and give its limit in a theory. Nothing heavy is imported, because
`--help` reads this table.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from bagrisk.model.scenario import Scenario
    from bagrisk.montecarlo.moments import Moments


def _always(scenario: "Scenario") -> bool:
    return True


def _has_coefficients(scenario: "Scenario") -> bool:
    """Whether β̂ estimates β, on identically distributed rows."""
    return scenario.population.is_plain


def _has_equivalent_ridge(scenario: "Scenario") -> bool:
    return _has_coefficients(scenario) and not scenario.estimator.needs_columns


@dataclass(frozen=True)
class Metric:
    """`label` may hold Matplotlib's mathematical text, after a space.

    `measure` gives a replicate's value; without it the metric belongs to the theory alone. A
    scenario has the metric if it `applies`. Where its limit is 0, a verdict takes its scale from
    the metric that it is `part_of`.
    """

    label: str
    measure: Callable[["Moments"], float] | None
    applies: Callable[["Scenario"], bool] = _always
    part_of: str | None = None


def rescaled(train_error: Any, theta: float) -> Any:
    """Wu and Sun's estimate of the test error, train_error/(1 − θ)². There is none at θ = 1."""
    return train_error / (1 - theta) ** 2 if theta < 1 else train_error * float("nan")


METRICS = {
    "risk": Metric("risk", lambda fit: fit.risk),
    "bias": Metric("bias", lambda fit: fit.bias, part_of="risk"),
    "variance": Metric("variance", lambda fit: fit.variance, part_of="risk"),
    "test_error": Metric("test error", lambda fit: fit.risk + fit.scenario.sigma**2),
    "train_error": Metric("training error", lambda fit: fit.train_error),
    "norm2": Metric(
        r"squared norm $\Vert\hat\beta\Vert^2$", lambda fit: fit.norm2, _has_coefficients
    ),
    "adversarial_risk": Metric(
        "adversarial risk",
        lambda fit: fit.scenario.adversarial_risk(fit.risk, fit.norm2),
        _has_coefficients,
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
        _has_coefficients,
    ),
    "ridge_equivalent": Metric(r"equivalent penalty $\lambda$", None, _has_equivalent_ridge),
}
MEASURED = tuple(name for name, metric in METRICS.items() if metric.measure)
SECONDS = "seconds"  # what a timed case has in place of all these


def metrics_of(scenario: "Scenario") -> tuple[str, ...]:
    return tuple(name for name, metric in METRICS.items() if metric.applies(scenario))

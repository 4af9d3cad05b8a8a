"""Every metric: its name, its label in a figure, and the scenarios that have it.

No formula is here: `montecarlo` measures a metric, and a theory in `limits` may give its limit.
Nothing heavy is imported, because `--help` reads this table.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bagrisk.scenario import Scenario

CONDITIONS: dict[str, Callable[["Scenario"], bool]] = {
    "truth": lambda scenario: scenario.population.has_truth,
    "numbers": lambda scenario: scenario.population.has_numbers,
    "labels": lambda scenario: scenario.population.has_labels,
    "coefficients": lambda scenario: scenario.population.has_coefficients,
    "normal noise": lambda scenario: scenario.population.has_normal_noise,
    "maybe linear": lambda scenario: scenario.learner.is_linear is not False,
    "not linear": lambda s: s.learner.is_linear is not None and not s.is_linear_fit,
    "like ridge": lambda scenario: scenario.ignores_rotations,
    "leverages": lambda s: s.learner.has_leverages and not s.ensemble.sampling.mixes_rows,
    # Least squares on a table's labels gives a score whose sign counts, but which is no log odds.
    "log odds": lambda s: s.population.has_truth or s.learner.may_give_log_odds,
    # Made-up rows that fall in classes, or that are fitted through features, are not scored.
    "scored": lambda s: s.population.has_coefficients or not s.population.has_truth,
}


@dataclass(frozen=True)
class Metric:
    """One column of the results.

    Attributes
    ----------
    label : its name in a figure, which may hold Matplotlib's mathematical text after a space.
    needs : the `CONDITIONS` that a scenario must meet to have it.
    measure : "module:function" of a function of a `Measurement`. By default it is the
        measurement's attribute of the metric's name. With None, only a theory has the metric.
    part_of : the metric that gives a verdict its scale, where this one's limit is 0.
    by_pairs : whether it is a mean over members, or over pairs of them. A few members then
        estimate it without bias for any B.
    on_request : whether it is so slow to measure that a spec must name it, or draw or judge it.
    requirement : in words, what a case needs to have it, where a user may not expect that.
    """

    label: str
    needs: tuple[str, ...] = ()
    measure: str | None = ""
    part_of: str | None = None
    by_pairs: bool = False
    on_request: bool = False
    requirement: str = ""

    def applies(self, scenario: "Scenario") -> bool:
        return all(CONDITIONS[name](scenario) for name in self.needs)


_quadratic = partial(Metric, by_pairs=True)
_RESIDUALS = ("numbers", "maybe linear")
_RIDGE = ("coefficients", "like ridge")
_OF_LEVERAGES = "least squares or a fixed ridge, on weighted rows and a numeric response"
_left_out = partial(
    Metric, needs=("numbers", "leverages"), on_request=True, requirement=_OF_LEVERAGES
)
METRICS = {
    "risk": _quadratic("risk", ("truth",)),
    "bias": _quadratic("bias", ("truth", *_RESIDUALS), part_of="risk"),
    "variance": _quadratic("variance", ("truth", *_RESIDUALS), part_of="risk"),
    "test_error": _quadratic("test error", ("numbers",)),
    "train_error": _quadratic("training error", _RESIDUALS),
    "norm2": _quadratic(r"squared norm $\Vert\hat\beta\Vert^2$", ("coefficients",)),
    "adversarial_risk": Metric(
        "adversarial risk",
        ("coefficients", "normal noise"),
        requirement="a fit that is linear in x",
    ),
    "ridge_distance2": Metric(
        r"distance to ridge $\Vert\hat\beta - \hat\beta_\lambda\Vert^2$", _RIDGE, part_of="norm2"
    ),
    "rescaled_train_error": _quadratic(
        r"training error $/\,(1-\theta)^2$", ("coefficients", *_RESIDUALS)
    ),
    "ridge_equivalent": Metric(r"equivalent penalty $\lambda$", _RIDGE, measure=None),
    "support": _quadratic("share of columns in use", ("coefficients", "not linear")),
    "error_rate": Metric("error rate", ("labels", "scored")),
    "log_loss": Metric(
        "log loss", ("labels", "scored", "log odds"), requirement="the logistic loss"
    ),
    "df": _left_out("degrees of freedom per row", by_pairs=True),
    "gcv": _left_out("GCV", requirement=f"{_OF_LEVERAGES}, and a df below 1"),
    "loo_error": _left_out("leave-one-out error", by_pairs=True),
}
ON_REQUEST = tuple(name for name, metric in METRICS.items() if metric.on_request)
# What every simulation measures.
MEASURED = tuple(
    k for k, metric in METRICS.items() if metric.measure is not None and k not in ON_REQUEST
)
SECONDS = "seconds"  # what a timed case has in place of all these
# After a metric's name, these name other columns of the results.
GIVEN_X = "_given_x"  # its value in one fit
LIMIT_SUFFIXES = ("_limit", "_limit_se", "_finite_size", "_sizes")
SUFFIXES = ("_se", "_reps", GIVEN_X, *LIMIT_SUFFIXES)


def metrics_of(scenario: "Scenario") -> tuple[str, ...]:
    return tuple(name for name, metric in METRICS.items() if metric.applies(scenario))


def why_absent(name: str, source: str) -> str:
    """Return the reason why a `source`, such as "the theory", has no value of the named metric."""
    requirement = METRICS[name].requirement if name in METRICS else ""
    return f"{source} has no {name} for this case" + (requirement and f" (it needs {requirement})")

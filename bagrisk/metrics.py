"""Every metric: its name, its label in a figure, and the scenarios that have it.

No formula is here: `montecarlo` measures a metric, and a theory in `limits` may give its limit.
Nothing heavy is imported, because `--help` reads this table.
"""

from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import cache, partial
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from bagrisk.scenario import Scenario

CONDITIONS: dict[str, Callable[["Scenario"], bool]] = {
    "truth": lambda scenario: scenario.population.has_truth,
    "numbers": lambda scenario: scenario.population.has_numbers,
    "labels": lambda scenario: scenario.population.has_labels,
    "coefficients": lambda scenario: scenario.population.law.has_coefficients,
    "normal noise": lambda scenario: scenario.population.law.has_normal_noise,
    "maybe linear": lambda scenario: scenario.learner.is_linear is not False,
    "not linear": lambda s: s.learner.is_linear is not None and not s.is_linear_fit,
    "like ridge": lambda scenario: scenario.ignores_rotations,
    "leverages": lambda s: s.learner.has_leverages and not s.ensemble.sampling.mixes_rows,
    "pairs": lambda scenario: scenario.has_sources,
    # Least squares on a table's labels gives a score whose sign counts, but which is no log odds.
    "log odds": lambda s: s.population.has_truth or s.learner.may_give_log_odds,
    # Made-up rows that fall in classes, or that are fitted through features, are not scored.
    "scored": lambda s: s.population.law.has_coefficients or not s.population.has_truth,
}


class Unit(Enum):
    """The unit of a metric, which gives the size that its values can be expected to have."""

    SQUARED_RESPONSE = auto()
    SQUARED_COEFFICIENT = auto()
    SHARE = auto()


class NoiseEffect(Enum):
    """How one row's noise enters a metric, which decides what heavy tails do to its mean."""

    BOUNDED = auto()
    THROUGH_FIT = auto()  # as a square, unless the learner is robust
    THROUGH_FIT_AND_VARIANCE = auto()  # the noise's own variance is added too
    IN_RESIDUALS = auto()  # as a square, whatever the learner

    def is_square(self, *, is_robust: bool) -> bool:
        """Return whether a metric of this kind can grow as the square of the noise in one row's y.

        If so, heavy-tailed noise can make its mean unreliable. `is_robust` says whether the learner
        limits the influence of any one row.
        """
        return self is NoiseEffect.IN_RESIDUALS or not (self is NoiseEffect.BOUNDED or is_robust)


@dataclass(frozen=True)
class Metric:
    """The description of one metric, which is one column of the results.

    Attributes
    ----------
    label : its name in a figure, which may hold Matplotlib's mathematical text after a space.
    plain_label : its name in plain text, if the words of `label` before the mathematics won't do.
    needs : the names of the `CONDITIONS` that a scenario must meet to have the metric.
    measure : "module:function" of a function that computes it from a `Measurement`. By default it
        is the measurement's attribute of the metric's name. With None, only a theory gives it.
    part_of : the parent metric, which gives a verdict its scale where this one's limit is 0.
    by_pairs : whether it is a mean over members, or over pairs of them. A few members then
        estimate it without bias for an ensemble of any size.
    needs_all_members : whether a few members would measure it badly even at a large n.
    unit, noise : see `Unit` and `NoiseEffect`.
    is_error : whether an exact fit makes it 0, so that a tiny value is only rounding.
    is_signed : whether its estimate is a difference, whose mean can fall below 0 by chance.
    on_request : whether it is so slow to measure that a spec must name it, or draw or judge it.
    requirement : in words, what a case needs to have it, where a user may not expect that.
    """

    label: str
    needs: tuple[str, ...] = ()
    measure: str | None = ""
    part_of: str | None = None
    by_pairs: bool = False
    needs_all_members: bool = False
    unit: Unit = Unit.SQUARED_RESPONSE
    noise: NoiseEffect = NoiseEffect.THROUGH_FIT
    is_error: bool = False
    is_signed: bool = False
    on_request: bool = False
    requirement: str = ""
    plain_label: str = ""

    @property
    def words(self) -> str:
        """The metric's name in plain text, without any typeset mathematics."""
        return self.plain_label or self.label.partition(" $")[0]

    def applies(self, scenario: "Scenario") -> bool:
        """Return whether the scenario has this metric."""
        return all(CONDITIONS[name](scenario) for name in self.needs)


_error = partial(Metric, by_pairs=True, is_error=True)
_of_residuals = partial(_error, noise=NoiseEffect.IN_RESIDUALS)
_share = partial(Metric, unit=Unit.SHARE, noise=NoiseEffect.BOUNDED)
_source = partial(
    _error,
    needs=("pairs",),
    part_of="risk",
    on_request=True,
    is_signed=True,
    requirement="test rows that two independent training sets share",
)
_RESIDUALS = ("numbers", "maybe linear")
_RIDGE = ("coefficients", "like ridge")
_LEVERAGES = ("numbers", "leverages")
_OF_LEVERAGES = "least squares or a fixed ridge, on weighted rows and a numeric response"
METRICS = {
    "risk": _error("risk", ("truth",)),
    "bias": _error("bias", ("truth", *_RESIDUALS), part_of="risk", noise=NoiseEffect.BOUNDED),
    "variance": Metric("variance", ("truth", *_RESIDUALS), part_of="risk", by_pairs=True),
    "squared_bias": _source("squared bias"),
    "data_variance": _source("variance over the data"),
    "member_variance": _source("variance over the members"),
    "test_error": _error("test error", ("numbers",), noise=NoiseEffect.THROUGH_FIT_AND_VARIANCE),
    "train_error": _of_residuals("training error", _RESIDUALS),
    "norm2": Metric(
        r"squared norm $\Vert\hat\beta\Vert^2$",
        ("coefficients",),
        by_pairs=True,
        unit=Unit.SQUARED_COEFFICIENT,
    ),
    "adversarial_risk": Metric(
        "adversarial risk",
        ("coefficients", "normal noise"),
        is_error=True,
        requirement="a fit that is linear in x",
    ),
    "ridge_distance2": Metric(
        r"distance to ridge $\Vert\hat\beta - \hat\beta_\lambda\Vert^2$",
        _RIDGE,
        part_of="norm2",
        needs_all_members=True,  # it measures the members' scatter itself
        unit=Unit.SQUARED_COEFFICIENT,
        is_error=True,
    ),
    "rescaled_train_error": _of_residuals(
        r"training error $/\,(1-\theta)^2$",
        ("coefficients", *_RESIDUALS),
        plain_label="training error / (1 − θ)²",
    ),
    "ridge_equivalent": Metric(r"equivalent penalty $\lambda$", _RIDGE, measure=None),
    "support": _share("share of columns in use", ("coefficients", "not linear"), by_pairs=True),
    "error_rate": _share("error rate", ("labels", "scored")),
    "log_loss": Metric(
        "log loss",
        ("labels", "scored", "log odds"),
        requirement="the logistic loss, or a member whose score is log odds",
    ),
    "df": _share(
        "degrees of freedom per row",
        _LEVERAGES,
        by_pairs=True,
        on_request=True,
        requirement=_OF_LEVERAGES,
    ),
    "gcv": _of_residuals(
        "GCV",
        _LEVERAGES,
        by_pairs=False,
        on_request=True,
        requirement=f"{_OF_LEVERAGES}, and a df below 1",
    ),
    "loo_error": _of_residuals(
        "leave-one-out error", _LEVERAGES, on_request=True, requirement=_OF_LEVERAGES
    ),
}
OWN_METRIC = Metric("", needs_all_members=True)  # the traits of any metric that a user has written
ON_REQUEST = tuple(name for name, metric in METRICS.items() if metric.on_request)
OF_LEVERAGES = tuple(name for name, metric in METRICS.items() if "leverages" in metric.needs)
# The risk is the sum of these, with the last divided by B. A figure gives that term its own name.
SOURCES = ("squared_bias", "data_variance", "member_variance")
SHARE_OF_MEMBERS = "member_variance_over_bags"
# What every simulation measures.
MEASURED = tuple(
    k for k, metric in METRICS.items() if metric.measure is not None and k not in ON_REQUEST
)
SECONDS = "seconds"  # the only metric of a timed case
# After a metric's name, these name other columns of the results.
GIVEN_X = "_given_x"  # its value in one fit
LIMIT_SUFFIXES = ("_limit", "_limit_se", "_finite_size", "_sizes")
SUFFIXES = ("_se", "_reps", GIVEN_X, *LIMIT_SUFFIXES)


def metrics_of(scenario: "Scenario") -> tuple[str, ...]:
    """Return the names of the metrics that the scenario has."""
    return _metrics_under(tuple([name for name, holds in CONDITIONS.items() if holds(scenario)]))


@cache
def _metrics_under(conditions: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for name, metric in METRICS.items() if {*metric.needs} <= {*conditions})


def traits_of(name: str) -> Metric:
    """Return the description of the named built-in metric, or a default for a user's metric."""
    return METRICS.get(name, OWN_METRIC)

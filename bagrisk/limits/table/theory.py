"""The two theories that predict the errors of a fit to n random rows of a real table.

`RowByRowTheory` predicts each row's own error. `GaussianEquivalent` uses only second moments.
"""

import math
from abc import abstractmethod
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from functools import lru_cache
from typing import TYPE_CHECKING, Any, ClassVar, cast

import numpy as np
from scipy.special import ndtr

from bagrisk.core.arrays import Array, Frozen
from bagrisk.core.errors import RunError, size_in_words
from bagrisk.core.reasons import Refusal
from bagrisk.learners.losses import Huber, Logistic
from bagrisk.limits.allowance import Allowance, usual_allowance
from bagrisk.limits.limit import Limit, df_and_gcv, over_pairs, sources, without_sources
from bagrisk.limits.linear import linear_limit
from bagrisk.limits.linear_model import LinearScenario
from bagrisk.limits.table import guards
from bagrisk.limits.table.bases import Basis, basis_bytes, basis_of
from bagrisk.limits.table.other_losses import MASSES, NODES, solve_other_loss
from bagrisk.limits.table.rescaling import rescaling
from bagrisk.limits.table.squared import (
    Problem,
    Solution,
    mean_leverage,
    solve_squared,
    training_errors,
)
from bagrisk.limits.theory import ANY, Guarded, Sampled, Theory
from bagrisk.populations.covariances import Explicit
from bagrisk.populations.linear_model import LinearModel
from bagrisk.populations.signals import GivenSignal
from bagrisk.populations.splits import RANDOM_ROWS
from bagrisk.populations.table import Table
from bagrisk.scenario import Scenario

if TYPE_CHECKING:
    from bagrisk.learners.convex.learner import Convex
    from bagrisk.learners.ridge.learner import Ridge

MOST_SCATTER, MOST_ABSENT, MOST_RESCALING = 0.1, 0.05, 0.2
LEAST_ROWS_IN_BAG = 5
MOST_CHANGE = 0.2  # in the log loss, when a bag loses two standard deviations of its rows
MOST_KERNEL_ROWS = 6000
OF_A_TABLE = ("test_error", "train_error", "df", "gcv", "loo_error", *sources(0, 0, 0))
FEATURE_DRAWS, MOST_FEATURE_DRAWS = 4, 256
# For a limit; for a search for the best; and for the measures of whether the theory holds.
TOLERANCE, SEARCH_TOLERANCE, CHECK_TOLERANCE = 1e-8, 1e-5, 1e-3


class TableScenario(Scenario):
    """A scenario of ridge or a convex loss on a real table. Only the type checker uses it."""

    population: Table
    learner: "Ridge | Convex"


class _TableTheory(Sampled[TableScenario]):
    """The base of a table's two theories. It averages over draws of any random features."""

    understands: ClassVar[Mapping[str, Collection[object] | None]] = {
        "data": (Table,),
        **dict.fromkeys(["kernel", "width", "bags", "ridge", "intercept"], ANY),
    }

    def objections(self, scenario: Any) -> list[Refusal]:
        if scenario.equivalent == "none":
            return [Refusal("equivalent", "equivalent: none asks for no theory")]
        if objections := super().objections(scenario):
            return objections
        if scenario.population.data.split != RANDOM_ROWS:
            return [Refusal("data", "there is no theory for rows held out by groups or in time")]
        return []

    @abstractmethod
    def given_basis(self, scenario: TableScenario, basis: Basis) -> Limit:
        """Return the limiting metrics of a fit to a table, with its features held fixed.

        `basis` is the decomposed feature matrix of all the table's rows. With random features it
        comes from one draw of their weights, and the caller averages over such draws.
        """

    def sharper_limit(self, scenario: TableScenario, accuracy: Mapping[str, float]) -> Limit:
        """Return the table's limit. With random features it is a mean over draws of their weights.

        Draws are added, up to a cap, until each metric in `accuracy` has a standard error of at
        most that share of its value.
        """
        if scenario.population.features is None:
            return _given_draw(self, scenario, 0)
        count = FEATURE_DRAWS
        while True:
            limit = self._mean(
                [_given_draw(self, scenario, draw) for draw in range(count)], scenario
            )
            shares = (
                limit.errors[k] / abs(limit.metrics[k] or 1) / accuracy[k]
                for k in accuracy
                if k in limit.errors
            )
            if max(shares, default=0) <= 1 or count >= MOST_FEATURE_DRAWS:
                return limit
            count *= 2

    def _mean(self, limits: list[Limit], scenario: TableScenario) -> Limit:
        if withheld := next((limit for limit in limits if limit.refusal), None):
            return withheld
        limits = _with_draws_apart(limits)
        names = [k for k in limits[0].metrics if all(k in limit.metrics for limit in limits)]
        values = {name: [limit.metrics[name] for limit in limits] for name in names}
        finite = {name: own for name, own in values.items() if np.isfinite(own).all()}
        return replace(
            limits[0],
            metrics={name: float(np.mean(own)) for name, own in values.items()},
            errors={k: float(np.std(own, ddof=1)) / len(own) ** 0.5 for k, own in finite.items()},
            diagnostics={
                k: max(limit.diagnostics[k] for limit in limits) for k in limits[0].diagnostics
            },
        )

    def why_too_large(self, scenario: TableScenario, memory_bytes: float) -> Refusal | None:
        table = scenario.population
        needed, rows = basis_bytes(table), table.data.rows
        is_square = table.kernel is not None or table.fitted_columns >= rows
        if table.features and table.fitted_columns >= rows and needed > 0.8 * memory_bytes:
            return Refusal(
                "m",
                f"the theory needs about {size_in_words(needed)} of memory for "
                f"{table.fitted_columns:,} features of {rows:,} rows, and this machine has "
                f"{size_in_words(memory_bytes)}; lower m, width or rows",
            )
        most = rows * (0.8 * memory_bytes / needed) ** (0.5 if is_square else 1)
        most = min(most, MOST_KERNEL_ROWS) if is_square else most
        if rows <= most:
            return None
        how = (
            "inverts a matrix of all the rows" if is_square else "holds all the rows several times"
        )
        problem = f"the theory {how}, and can take {most:,.0f} of these {rows:,}"
        return Refusal("data", f"{problem}; give rows: {math.floor(most)} in data, or --rows")

    def is_slow(self, scenario: TableScenario) -> bool:
        return True

    def threshold_theta(self, scenario: TableScenario) -> float:
        """Return the θ at which members begin to interpolate a table's rows, or NaN for none.

        A kernel has none, nor has a table with at least as many fitted columns as rows: such a fit
        interpolates at every n, or its rank is a matter of rounding.
        """
        table = scenario.population
        if table.kernel is not None or table.fitted_columns >= table.data.rows:
            return math.nan
        if table.features:
            rank = table.features.width * table.n
        else:
            rank = len(_basis(scenario).eigenvalues)
        return (rank + scenario.learner.intercept) / table.n

    def is_near_threshold(self, scenario: TableScenario, limit: Callable[[], Limit | None]) -> bool:
        """Return whether an unpenalised fit is so near the threshold that a mean says little.

        `limit` is not called: it may be slow, or withheld because the threshold is near.
        """
        if scenario.learner.ridge > 0 or math.isnan(threshold := self.threshold_theta(scenario)):
            return False
        stability = 1 - min(ratio := threshold / scenario.ensemble.theta, 1 / ratio)
        return usual_allowance(scenario, stability, scenario.ensemble.theta).is_near_threshold

    def variance_range(self, scenario: TableScenario) -> tuple[float, float]:
        """Return the least and the largest eigenvalue of the table that matter to a fit.

        A fit to n rows cannot learn a direction that is far weaker than the n-th largest, so the
        lower end ignores such directions.
        """
        variances = np.sort(_basis(scenario).eigenvalues)[::-1]
        weakest = variances[: math.ceil(scenario.population.n)][-1]  # a curve has any real n
        usual = np.vdot(variances, variances) / variances.sum() / 10
        return float(min(usual, 10 * weakest)), float(variances[0])


class RowByRowTheory(_TableTheory, Guarded[TableScenario]):
    """The theory of a real table that gives each row its own susceptibility and left-out score.

    It is an approximation, and withholds its limit where its own checks show that it fails.
    """

    name = "a table"
    understands: ClassVar = {**_TableTheory.understands, "loss": (Huber, Logistic)}
    requires = trigger_settings = ("data",)
    slow_points = 12

    def uncovered(self, scenario: TableScenario) -> dict[str, str]:
        mixes_rows = scenario.ensemble.sampling.mixes_rows
        return {"sampling": "a sketch that mixes rows"} if mixes_rows else {}

    def why_undefined(self, scenario: TableScenario) -> Refusal | None:
        learner = scenario.learner
        if learner.ridge > 0 or learner.loss.is_quadratic:
            return None
        rows_per_column = 2 if learner.loss.needs_labels else 1
        if rows_per_column * self.threshold_theta(scenario) < scenario.ensemble.theta:
            return None
        problem = "a bag has too few rows for this loss to have a unique minimiser; give a ridge"
        return Refusal("ridge", problem)

    def why_withheld(self, scenario: TableScenario) -> Refusal | None:
        """Return why standardising on the training rows breaks the theory, or None if it does not.

        The theory keeps the whole table's column scales, so a replicate's own must be near them.
        """
        table = scenario.population
        if table.data.learns_scales and not scenario.learner.intercept:
            return Refusal(
                "data",
                "the theory of a table needs an intercept where the columns are centred on the "
                "training rows; give standardize: table",
            )
        if rescaling(table.data, table.n) > MOST_RESCALING:
            cause = f"a few rare values set a column's scale (rescaling is above {MOST_RESCALING})"
            return _withheld(cause, "a larger n, or standardize: table,").refusal
        return None

    def diagnostics_of_data(self, scenario: TableScenario) -> dict[str, float]:
        return {"rescaling": rescaling(scenario.population.data, scenario.population.n)}

    def given_basis(self, scenario: TableScenario, basis: Basis) -> Limit:
        n, theta = scenario.population.n, scenario.ensemble.theta
        if theta * n < LEAST_ROWS_IN_BAG:
            return _withheld(f"a bag has under {LEAST_ROWS_IN_BAG} rows", "a larger n or theta")
        problem, diagnostics = _problem(scenario, basis), {}
        has_draws = scenario.population.features is not None
        try:
            solution = _solved(scenario, problem, CHECK_TOLERANCE)
            diagnostics = _diagnostics(scenario, problem, solution)
            if not diagnostics["scatter"] <= MOST_SCATTER:
                raise RunError(
                    f"a few unusual rows carry the error (scatter is above {MOST_SCATTER})"
                )
            if not diagnostics["absent"] <= MOST_ABSENT:
                raise RunError(f"a bag often lacks a rare class (absent is above {MOST_ABSENT})")
            # One draw of random features is itself off by a thousandth or more.
            tolerance = SEARCH_TOLERANCE if has_draws else TOLERANCE
            solution = _solved(scenario, problem, tolerance, solution)
            metrics = _metrics(scenario, problem, solution)
            if scenario.learner.needs_labels and _is_nearly_separable(scenario, problem, metrics):
                raise RunError("a bag's labels are nearly separable")
        except RunError as error:
            return replace(_withheld(str(error)), diagnostics=diagnostics)
        residuals = np.subtract(*_observed_and_predicted(scenario, problem, solution))
        return Limit(metrics, diagnostics=diagnostics, residuals=residuals if has_draws else None)

    def rough_value(self, scenario: TableScenario, metric: str, *, coarse: bool = False) -> float:
        draws = FEATURE_DRAWS if scenario.population.features and not coarse else 1
        tolerance = CHECK_TOLERANCE if coarse else SEARCH_TOLERANCE
        return float(np.mean([_rough_value(scenario, metric, k, tolerance) for k in range(draws)]))

    def guide(self, scenario: TableScenario) -> Theory[Any] | None:
        """Return a quicker theory whose best ridge penalty can start a search for this one's.

        That theory is the Gaussian equivalent. Return None for a loss other than the squared one,
        or with a separate test table, where it is no guide.
        """
        is_near = scenario.learner.loss.is_quadratic and not GAUSSIAN_EQUIVALENT.uncovered(scenario)
        return GAUSSIAN_EQUIVALENT if is_near else None

    def allowance(self, scenario: TableScenario, limit: Limit) -> Allowance:
        scatter, absent = (limit.diagnostics.get(name, 0.0) for name in ("scatter", "absent"))
        of_scales = 0.3 * max(rescaling(scenario.population.data, scenario.population.n), 0.0)
        share = 0.03 + 0.6 * scatter + absent + of_scales
        return Allowance(share, "the theory is an approximation")


class GaussianEquivalent(_TableTheory):
    """The theory that treats a table's rows as Gaussian, with the same second moments.

    It is the linear model's theory, at the eigenvalues of the table's covariance and with the part
    of the target's mean square that lies along each eigenvector.
    """

    name = "the Gaussian equivalent"
    understands: ClassVar = {**_TableTheory.understands, "equivalent": ("gaussian",)}
    requires = ("data", "equivalent")
    trigger_settings = ("equivalent",)
    has_allowance = False

    def uncovered(self, scenario: TableScenario) -> dict[str, str]:
        return {"test_data": "another table to test on"} if scenario.population.data.test_x else {}

    def given_basis(self, scenario: TableScenario, basis: Basis) -> Limit:
        y, n, t = scenario.population.data.y.array, scenario.population.n, basis.eigenvalues
        y = y - y.mean() * basis.has_intercept
        energies = basis.energies(y)
        signal = GivenSignal(Frozen(np.sqrt(energies / t)))
        sigma = math.sqrt(max(np.mean(y**2) - energies.sum(), 0.0))
        model = LinearModel(n, len(t) / n, signal.length, sigma, Explicit(Frozen(t)), signal)
        limit = linear_limit(cast(LinearScenario, replace(scenario, population=model)))
        limit.metrics["squared_bias"] += sigma**2  # a table has no truth to set the noise apart
        return replace(limit, metrics={k: v for k, v in limit.metrics.items() if k in OF_A_TABLE})


GAUSSIAN_EQUIVALENT = GaussianEquivalent()


@lru_cache(maxsize=4096)
def _rough_value(scenario: TableScenario, metric: str, draw: int, tolerance: float) -> float:
    if scenario.population.n * scenario.ensemble.theta < LEAST_ROWS_IN_BAG:
        return math.inf
    problem = _problem(scenario, _basis(scenario, draw))
    return _metrics(scenario, problem, _solved(scenario, problem, tolerance)).get(metric, math.inf)


@lru_cache(maxsize=1024)
def _given_draw(theory: _TableTheory, scenario: TableScenario, draw: int) -> Limit:
    return theory.given_basis(scenario, _basis(scenario, draw))


def _basis(scenario: TableScenario, draw: int = 0) -> Basis:
    return basis_of(scenario.population, getattr(scenario.learner, "intercept", False), draw)


def _withheld(cause: str, remedy: str = "a larger ridge") -> Limit:
    problem = f"the theory of a table does not hold where {cause}; {remedy} would help"
    return Limit({}, refusal=Refusal("data", problem))


def _problem(scenario: TableScenario, basis: Basis) -> Problem:
    table, ensemble = scenario.population, scenario.ensemble
    law = ensemble.sampling.law()
    matters = law.probabilities > 1e-12 * law.theta
    chances = law.probabilities[matters] * (law.theta / law.probabilities[matters].sum())
    largest = 1e9 * basis.rows * float(basis.eigenvalues.sum())  # it stands for infinity
    penalty = min(max(table.n * scenario.learner.ridge, basis.least_penalty), largest)
    has_pairs = ensemble.bags > 1 and not ensemble.has_equal_bags
    y, share = table.data.y.array, table.n / basis.rows
    return Problem(basis, y, share, law.values[matters], chances, penalty, has_pairs)


def _solved(
    scenario: TableScenario, problem: Problem, tolerance: float, rough: Solution | None = None
) -> Solution:
    """Return the predicted mean and variance of each table row's score, or raise `RunError`.

    The score is that of a fit that leaves the row out. `rough` is an earlier solution, if there is
    one. For the squared loss it is refined to `tolerance`. Any other loss is solved just once, to
    its own tolerance, so `rough` is returned as it is.
    """
    if problem.penalty < problem.basis.rounding * problem.even_weight():
        raise RunError("rounding in the kernel decides the fit")
    try:
        with np.errstate(all="ignore"):  # an iteration that leaves floating point is an error
            if scenario.learner.loss.is_quadratic:
                return solve_squared(problem, tolerance, rough)
            return rough or solve_other_loss(problem, scenario.learner.loss)
    except np.linalg.LinAlgError:
        raise RunError("its equations are singular") from None


def _observed_and_predicted(
    scenario: TableScenario, problem: Problem, solution: Solution
) -> tuple[Array, Array]:
    """Return the test rows' targets, and their mean predictions over all training sets."""
    if (test_y := scenario.population.data.test_y) is None:
        return problem.y, solution.means
    return test_y.array, solution.smoother.test_predictions(solution.targets)


def _with_draws_apart(limits: list[Limit]) -> list[Limit]:
    """Return `limits` with the variance due to random features moved out of the squared bias.

    `limits` has an entry for each draw of the features' weights. Within one draw, the error that
    the draw causes looks like bias, so it is moved from `squared_bias` to `data_variance`. The true
    squared bias is the mean product of residuals from different draws. If the limits lack those
    residuals, they are returned without the sources of the risk.
    """
    if limits[0].residuals is None or "squared_bias" not in limits[0].metrics:
        return list(map(without_sources, limits))
    residuals = np.array([limit.residuals for limit in limits])
    with_others = (residuals * (residuals.sum(axis=0) - residuals)).mean(axis=1) / (len(limits) - 1)
    # Each draw stands on both sides of the product, and so its deviation counts twice.
    biases, moved = 2 * with_others - with_others.mean(), []
    for limit, bias in zip(limits, biases.tolist(), strict=True):
        rest = limit.metrics["data_variance"] + limit.metrics["squared_bias"] - bias
        parts = {"squared_bias": bias, "data_variance": rest}
        moved.append(replace(limit, metrics=limit.metrics | parts, residuals=None))
    # Where the draws differ wildly, a few of them cannot tell the bias from the scatter.
    is_settled = min(sum(limit.metrics[name] for limit in moved) for name in parts) >= 0
    return moved if is_settled else list(map(without_sources, moved))


def _metrics(scenario: TableScenario, problem: Problem, solution: Solution) -> dict[str, float]:
    data, bags = scenario.population.data, scenario.ensemble.bags
    y, means = _observed_and_predicted(scenario, problem, solution)
    same, different = solution.variances
    if data.test_y is not None:
        same, different = map(solution.smoother.test_transfer, solution.sources)
    if scenario.ensemble.law.is_constant:
        different = same  # and not merely to the solver's tolerance
    variances = np.maximum(different + (same - different) / bags, 0.0)
    metrics = {"test_error": float(np.mean((y - means) ** 2 + variances))}
    if problem.has_pairs or scenario.ensemble.has_equal_bags:
        missed = float(np.mean((y - means) ** 2))
        metrics |= sources(missed, missed + float(different.mean()), missed + float(same.mean()))
    if scenario.learner.loss.is_quadratic:
        metrics["train_error"] = over_pairs(*training_errors(problem, solution), bags)
        alone, together = (float(each.mean()) for each in solution.variances)
        scatter = over_pairs(alone, together, bags)
        metrics["loo_error"] = float(np.mean((problem.y - solution.means) ** 2)) + scatter
        df, slack = mean_leverage(problem, solution)
        is_interpolating = scenario.learner.ridge == 0 and slack < 1e-3  # λ = 0 is approximated
        metrics |= df_and_gcv(metrics["train_error"], df, 0.0 if is_interpolating else slack)
    if data.has_labels:
        metrics["error_rate"] = float(np.mean(ndtr(-y * means / (np.sqrt(variances) + 1e-300))))
        metrics["log_loss"] = float(np.mean(_log_losses(y, means, variances)))
    return metrics


def _diagnostics(scenario: TableScenario, problem: Problem, solution: Solution) -> dict[str, float]:
    def losses_of(y: Array, means: Array, variances: Array | float = 0.0) -> Array:
        if scenario.learner.needs_labels:
            return _log_losses(y, means, variances)
        return (y - means) ** 2 + variances

    data, smoother = scenario.population.data, solution.smoother
    losses = losses_of(problem.y, solution.means, solution.variances[0])
    scatter = guards.scatter(problem, solution, losses)
    absent = guards.absent(problem, solution, losses, data, losses_of)
    if data.test_y is not None:
        means = smoother.test_predictions(solution.targets)
        losses = losses_of(data.test_y.array, means, smoother.test_transfer(solution.sources[0]))
        scatter = max(scatter, guards.scatter_on_test(problem, solution, losses))
        absent = max(absent, guards.absent_on_test(problem, solution, losses, data, losses_of))
    return {"scatter": scatter, "absent": absent}


def _log_losses(labels: Array, means: Array, variances: Array | float) -> Array:
    """Return each row's mean logistic loss E log(1 + exp(−yu)), for its normal score u."""
    scores = means[:, None] + np.multiply.outer(np.sqrt(variances), NODES)
    return np.logaddexp(0, -labels[:, None] * scores) @ MASSES


def _is_nearly_separable(
    scenario: TableScenario, problem: Problem, metrics: Mapping[str, float]
) -> bool:
    """Return whether a bag's labels are so nearly separable that a few rows change the whole fit.

    The test removes two standard deviations of a bag's rows, at the same total penalty. It is true
    if the log loss then changes by more than the share `MOST_CHANGE`, or there is no solution.
    """
    n, theta = scenario.population.n, scenario.ensemble.theta
    fewer = replace(problem, share=problem.share * (1 - 2 / math.sqrt(n * theta)))
    try:
        other = _metrics(scenario, fewer, _solved(scenario, fewer, CHECK_TOLERANCE))
    except RunError:
        return True
    return abs(other["log_loss"] / metrics["log_loss"] - 1) > MOST_CHANGE

"""What a replicate needs, counted before it is run."""

import math
from collections.abc import Sequence
from dataclasses import replace

from bagrisk.ensembles.column_samplings import DENSE
from bagrisk.ensembles.samplings import Sampling
from bagrisk.learners.convex.members import MEMBERS_AT_ONCE
from bagrisk.linalg.design import TALLEST_SHARED_GRAM
from bagrisk.montecarlo.new_rows import LEAST_NEW_ROWS
from bagrisk.montecarlo.trial import Trial, by_members, by_population
from bagrisk.populations.reduced import reduced_columns
from bagrisk.populations.sample import Size, size_needed
from bagrisk.scenario import Population, Scenario

OPERATIONS_PER_SECOND = 3e10  # of the one core that a budget speaks of
# Work that is not a matrix product, in floating-point operations of about the same duration.
OPERATIONS_PER_DRAW = 400
OPERATIONS_PER_MEMBER = 3e6
OPERATIONS_PER_TRIAL = 2e7
OPERATIONS_PER_CALL = 2e7  # of a user's function
OPERATIONS_PER_DESCENT = 1.5e8  # Python's share of a few dozen gradient steps
SMALL_SOLVE_SLOWDOWN = 2


def operations(trials: Sequence[Trial], solving: float | None = None) -> float:
    """A rough count for one replicate of trials of one family, whose widest draw serves all.

    That of an iterative solver or a user's member is a guess, unless it is given as `solving`.
    """
    groups = [[_as_drawn(trial) for trial in group] for group in by_population(trials).values()]
    drawing = max(
        _data_operations(trial.scenario.population) for group in groups for trial in group
    )
    return drawing + sum(_fit_operations(group, solving) for group in groups)


def user_fit_operations(scenario: Scenario) -> float:
    """A guess for one call of a user's member: about a least-squares solve."""
    n, columns = scenario.population.n, scenario.population.fitted_columns
    return OPERATIONS_PER_CALL + 10 * n * columns * min(n, columns)


def peak_bytes(trial: Trial) -> float:
    """About the most that one replicate holds at once, if no member needs an SVD."""
    population, estimator = _as_drawn(trial).scenario.population, trial.scenario.estimator
    n, d, columns = population.n, population.d, population.fitted_columns
    numbers = _drawn(population) + 24 * _draws(trial) * (n + d + columns) + 6 * min(n, columns) ** 2
    if n > columns or population.entries != "gaussian":
        numbers += n * columns  # a bag's rows, or the draws before they are scaled
    if population.is_white:
        numbers += n * min(n, d)  # the running sum of K, or the columns before they are turned
    if columns < n <= TALLEST_SHARED_GRAM * columns:
        numbers += 3 * n * n
    if population.features is not None:
        numbers += 4 * (n + population.features.test_n) * columns
    if estimator.needs_columns:
        numbers += 5 * n * columns + 3 * d * d * (not population.covariance.is_diagonal)
    if estimator.takes_columns and estimator.column_sampling in DENSE:
        numbers += 4 * estimator.column_share * columns**2
    if not estimator.is_least_squares:
        numbers += 16 * min(trial.members, MEMBERS_AT_ONCE) * trial.draws * (n + columns)
    numbers += 2 * _new_rows(trial) * (d + 8 * trial.draws)
    if _rotates(population):
        numbers += 3 * d * d
    if estimator.sampling.mixes_rows:
        numbers += 4 * estimator.theta * n * n
    return 8.0 * numbers


def _draws(trial: Trial) -> int:
    """Half of the responses that are fitted."""
    population = _as_drawn(trial).scenario.population
    return (
        (population.n + population.d * population.signal.is_random) // 2
        if trial.exact
        else trial.draws
    )


def _as_drawn(trial: Trial) -> Trial:
    """With as many columns as are really drawn."""
    scenario, population = trial.scenario, trial.scenario.population
    if size_needed(scenario) is not Size.ANY:
        return trial
    gamma = reduced_columns(population, trial.draws) / population.n
    return replace(trial, scenario=replace(scenario, population=replace(population, gamma=gamma)))


def _data_operations(population: Population) -> float:
    n, d, columns = population.n, population.d, population.fitted_columns
    count = OPERATIONS_PER_DRAW * _drawn(population) + n * columns * min(n, columns)
    if population.features is not None:
        count += 2 * (n + population.features.test_n) * d * columns
    return count + 2 * n * d * d * _rotates(population)


def _fit_operations(trials: Sequence[Trial], solving: float | None) -> float:
    count = 0.0
    for shared, group in by_members(trials).items():
        n, columns = shared.population.n, shared.population.fitted_columns
        draws, members = max(map(_draws, group)), max(trial.members for trial in group)
        taken = max(1, round(shared.estimator.column_share * columns))
        count += members * _own_operations(shared, taken)
        if shared.estimator.is_least_squares:
            count += members * _member_operations(shared.estimator.sampling, n, taken, draws)
        else:
            count += _guess_of_solving(group[0], members) if solving is None else solving
        references = len({trial.equivalent_ridge for trial in group} - {None})
        count += references * SMALL_SOLVE_SLOWDOWN * min(n, columns) ** 3 / 3
        count += sum(map(_measuring_operations, group))
    return count


def _guess_of_solving(trial: Trial, members: int) -> float:
    scenario = trial.scenario
    if scenario.estimator.objective is not None:  # it shares nothing, and solves each response
        return members * trial.fits_per_member * user_fit_operations(scenario)
    batches = math.ceil(members / MEMBERS_AT_ONCE)
    return members * trial.draws * _convex_operations(scenario) + batches * OPERATIONS_PER_DESCENT


def _measuring_operations(trial: Trial) -> float:
    population, draws = trial.scenario.population, _draws(trial)
    count = OPERATIONS_PER_TRIAL + 16 * draws * population.n * population.fitted_columns
    if population.response == "logistic":
        count += draws * OPERATIONS_PER_MEMBER
    per_row = population.d * (OPERATIONS_PER_DRAW + 2 * population.d * _rotates(population))
    return count + _new_rows(trial) * (per_row + draws * (8 * population.d + 4000))


def _new_rows(trial: Trial) -> int:
    """Those that are drawn for a metric that is not quadratic."""
    scenario, population = trial.scenario, trial.scenario.population
    is_needed = population.response == "logistic" or scenario.delta > 0
    is_drawn = is_needed and population.is_plain and population.entries != "gaussian"
    return max(population.n, LEAST_NEW_ROWS) if is_drawn else 0


def _convex_operations(scenario: Scenario) -> float:
    """For one member and one response. A weak penalty takes more steps, and then Newton's."""
    population, estimator = scenario.population, scenario.estimator
    n, d = population.n, population.fitted_columns
    rows, taken = estimator.theta * n, estimator.column_share * d
    if estimator.lasso == 0 and not estimator.takes_columns:
        d = min(d, round(1.5 * n))
    crowding = min(taken / rows, 3.0) / (1 + 10 * estimator.ridge / population.row_power)
    steps = 25 + 50 * crowding
    newton_steps = 2.0 * (estimator.ridge == estimator.lasso == 0)
    if estimator.lasso > 0:
        newton_steps = 3 * max(crowding - 1, 0) / math.sqrt(estimator.lasso + 1e-4)
    newton = OPERATIONS_PER_CALL / 2 + 3 * rows * min(rows, taken) ** 2
    return steps * (3 * n * d + 300 * (n + d)) + newton_steps * newton


def _own_operations(scenario: Scenario, taken: int) -> float:
    """For a member with its own features or columns: drawing them, and its own Gram matrix."""
    population, estimator = scenario.population, scenario.estimator
    rows, columns = estimator.theta * population.n, population.fitted_columns
    count = _data_operations(population) if population.draws_features_anew else 0.0
    if estimator.takes_columns:
        count += rows * taken * (min(rows, taken) + 150)
    if estimator.takes_columns and estimator.column_sampling in DENSE:
        count += columns * taken * (OPERATIONS_PER_DRAW + 2 * population.n)
        count += 8 * columns * taken**2 * (estimator.column_sampling == "orthogonal")
    return count


def _drawn(population: Population) -> float:
    rows = population.n
    if population.features is not None:
        rows += population.features.test_n + population.fitted_columns
    return rows * population.d


def _rotates(population: Population) -> bool:
    return population.entries != "gaussian" and not population.covariance.is_diagonal


def _member_operations(sampling: Sampling, n: int, columns: int, draws: int) -> float:
    rows = sampling.law().theta * n
    count = rows**3 / 3 if rows <= columns else rows * columns**2 + columns**3 / 3
    count += 4 * draws * rows * min(rows, columns)
    if sampling.mixes_rows:
        count += rows * n * (OPERATIONS_PER_DRAW + 2 * min(n, columns) + 4 * rows)
    return OPERATIONS_PER_MEMBER + SMALL_SOLVE_SLOWDOWN * count

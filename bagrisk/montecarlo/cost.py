"""What a replicate needs, counted before it is run."""

from collections.abc import Sequence

from bagrisk.learners.learner import Workload
from bagrisk.linalg.design import TALLEST_SHARED_GRAM
from bagrisk.metrics import ON_REQUEST
from bagrisk.montecarlo.trial import Trial, by_members, by_sample
from bagrisk.populations.sample import OPERATIONS_PER_DRAW

OPERATIONS_PER_SECOND = 3e10  # of the one core that a budget speaks of
# Work that is not a matrix product, in floating-point operations of about the same duration.
OPERATIONS_PER_ACTIVATION = 200
OPERATIONS_PER_TRIAL = 2e7
OPERATIONS_PER_INTEGRAL = 3e6


def operations(trials: Sequence[Trial], solving: float | None = None) -> float:
    """A rough count for one replicate of trials of one family, whose widest draw serves all.

    The learner's share is its own guess, unless it is given as `solving`.
    """
    count = max(map(_drawing, trials)) + sum(map(_measuring, trials))
    for group in by_sample(trials).values():
        for alike in by_members(group):
            largest = max(alike, key=lambda trial: trial.members)
            load = workload(largest)
            count += largest.members * _own_data(largest, load)
            fitting = largest.scenario.learner.operations(load) if solving is None else solving
            # Leverages take about three more fits, and a user's metric one, to one response.
            count += fitting * (1 + 3 * any({*trial.further} & {*ON_REQUEST} for trial in alike))
            count += fitting * sum(len(trial.own_metrics) for trial in alike) / 2
            references = len({trial.equivalent_ridge for trial in alike} - {None})
            count += references * 2 * min(load.n, load.d) ** 3 / 3
    return count


def workload(trial: Trial) -> Workload:
    population, ensemble = trial.scenario.population, trial.scenario.ensemble
    n, d = population.n, population.shape(trial.request).fitted
    responses = n + d if trial.exact else population.responses(trial.request).count
    rows, columns = ensemble.theta * n, max(1, round(ensemble.column_share * d))
    return Workload(n, d, rows, columns, trial.members, responses, population.column_variance)


def peak_bytes(trial: Trial) -> float:
    """About the most that one replicate holds at once, if no member needs an SVD."""
    scenario, load = trial.scenario, workload(trial)
    n, d, shape = load.n, load.d, scenario.population.shape(trial.request)
    numbers = _numbers_drawn(trial) + 12 * load.responses * (n + shape.drawn + d)
    numbers += 7 * min(n, d) ** 2 + scenario.learner.peak_numbers(load)
    if n > d or not scenario.population.law.has_normal_rows:
        numbers += n * d  # a bag's rows, or the draws before they are scaled
    if d < n <= TALLEST_SHARED_GRAM * d:
        numbers += 3 * n * n
    if shape.is_mapped:
        numbers += 4 * n * d
    numbers += _test_rows(trial) * (4 * d + 8 * load.responses) + 3 * shape.drawn**2 * shape.rotates
    numbers += 5 * n * d * scenario.ensemble.has_own_columns
    numbers += 4 * d * load.columns * scenario.ensemble.mixes_columns
    numbers += 4 * n * load.rows * scenario.ensemble.sampling.mixes_rows
    return 8.0 * numbers


def _test_rows(trial: Trial) -> int:
    """Moments spare them, but for a metric that is not quadratic on rows that are not normal."""
    population = trial.scenario.population
    is_quadratic = not (population.has_labels or trial.scenario.delta)
    is_exact = population.shape(trial.request).has_moments
    return (
        0 if is_exact and (is_quadratic or population.law.has_normal_rows) else population.test_rows
    )


def _numbers_drawn(trial: Trial) -> float:
    population = trial.scenario.population
    weights = population.fitted_columns if population.features else 0
    return (population.n + _test_rows(trial) + weights) * population.shape(trial.request).drawn


def _drawing(trial: Trial) -> float:
    """The rows, any features, and the Gram matrix."""
    population = trial.scenario.population
    n, shape = population.n, population.shape(trial.request)
    per_row = shape.is_mapped * shape.fitted * (2 * shape.drawn + OPERATIONS_PER_ACTIVATION)
    per_row += shape.rotates * 2 * shape.drawn**2
    count = shape.drawing * _numbers_drawn(trial) + n * shape.fitted * min(n, shape.fitted)
    return count + (n + _test_rows(trial)) * per_row


def _own_data(trial: Trial, load: Workload) -> float:
    """A member's own features, columns or sketch, and the Gram matrix that it then needs."""
    ensemble, (n, d, rows, columns, *_) = trial.scenario.ensemble, load
    count = _drawing(trial) if trial.scenario.has_own_features else 0.0
    if ensemble.has_own_columns:
        count += rows * columns * (min(rows, columns) + 150)
    if ensemble.mixes_columns:
        count += d * columns * (OPERATIONS_PER_DRAW + 2 * n)
        count += 8 * d * columns**2 * (ensemble.column_sampling == "orthogonal")
    if ensemble.sampling.mixes_rows:
        count += 2 * rows * n * (OPERATIONS_PER_DRAW + 2 * min(n, columns) + 4 * rows)
    return count


def _measuring(trial: Trial) -> float:
    load = workload(trial)
    each: float = 8 * load.n * load.d + _test_rows(trial) * (4 * load.d + 2000)
    each += OPERATIONS_PER_INTEGRAL * trial.scenario.population.has_labels
    return OPERATIONS_PER_TRIAL + load.responses * each

"""Estimates of the operations and memory that a replicate needs, made before it is run."""

from collections.abc import Hashable, Sequence

from bagrisk.learners.learner import Workload
from bagrisk.learners.ridge.deletion import FEW_ROWS
from bagrisk.linalg.design import TALLEST_SHARED_GRAM
from bagrisk.metrics import OF_LEVERAGES
from bagrisk.montecarlo.trial import Trial, by_members, by_sample
from bagrisk.populations.sample import OPERATIONS_PER_DRAW
from bagrisk.scenario import Scenario

OPERATIONS_PER_SECOND = 3e10  # of the one core that a budget speaks of
# Work that is not a matrix product, in floating-point operations of about the same duration.
OPERATIONS_PER_ACTIVATION = 200
OPERATIONS_PER_TRIAL = 2e7
OPERATIONS_PER_INTEGRAL = 3e6
PATH_SHARE_OF_MEASURING = 0.3
# The most numbers (row weights, sketch entries) of one sampling kept for a replicate's other cases.
MOST_KEPT_WEIGHTS, MOST_KEPT_ENTRIES = 100_000, 6_000_000
MOST_KEPT_SKETCHINGS = 2  # samplings whose dense sketches it keeps at one time


def operations(trials: Sequence[Trial], solving: float | None = None) -> float:
    """Return a rough count of the floating-point operations in one replicate of the trials.

    A trial is one problem to simulate. Of those that share one draw of the data, only the costliest
    draw is counted. `solving`, if given, replaces the learner's own guess at the operations to fit
    an ensemble's members.
    """
    count, draws = sum(map(_measuring, trials)), dict[Hashable, float]()
    for (population, _), group in by_sample(trials).items():
        shared = max(map(shared_drawing, group))
        draws[population.draw_key] = max(shared, draws.get(population.draw_key, 0.0))
        count += max(map(_drawing, group)) - shared
        for alike in by_members(group):
            largest = max(alike, key=lambda trial: trial.members)
            load = workload(largest)
            count += largest.members * _own_data(largest, load)
            fitting = largest.scenario.learner.operations(load) if solving is None else solving
            # Leverages take about three more fits, and a user's metric one, to one response.
            # A path finds its leverages in passing, and counts them itself.
            is_path = largest.scenario.learner.fits > 1
            leaves_out = any({*trial.further} & {*OF_LEVERAGES} for trial in alike)
            count += fitting * (1 + 3 * (leaves_out and not is_path))
            count += fitting * sum(len(trial.own_metrics) for trial in alike) / 2
            for trial in (trial for trial in alike if trial.members_for_sources):
                each = fitting / largest.members + _own_data(largest, load)
                count += 2 * (_drawing(trial) + trial.members_for_sources * each)
            references = len({trial.equivalent_ridge for trial in alike} - {None})
            if is_path:
                all_rows = load._replace(rows=load.n, columns=load.d, members=references)
                count += largest.scenario.learner.operations(all_rows) if references else 0
            else:
                count += references * 2 * min(load.n, load.d) ** 3 / 3
    return count + sum(draws.values())


def quickest_operations(trials: Sequence[Trial]) -> float:
    """Return the floating-point operations for one replicate, fitting each penalty separately.

    The `trials` are simulations that differ only in a penalty. Where a bag is a plain subset of the
    rows, a learner may get its member more cheaply by deleting rows from a fit to all of them. The
    count assumes that it does.
    """
    first = trials[0]
    ensemble = first.scenario.ensemble
    is_plain = not (
        ensemble.has_own_columns or ensemble.sampling.mixes_rows or first.scenario.has_own_features
    )
    if not is_plain or (ensemble.sampling.law().values != 1).any():
        return operations(trials)
    load, learner = workload(first), first.scenario.learner
    return operations(trials) - len(trials) * (
        learner.operations(load) - learner.operations_by_deletion(load)
    )


def workload(trial: Trial) -> Workload:
    """Return the sizes that set the cost of a trial's fits: rows, columns, members, responses."""
    population, ensemble = trial.scenario.population, trial.scenario.ensemble
    n, d = population.n, population.shape(trial.request).fitted
    responses = n + d if trial.exact else population.responses(trial.request).count
    rows, columns = ensemble.theta * n, max(1, round(ensemble.column_share * d))
    return Workload(n, d, rows, columns, trial.members, responses, population.column_variance)


def numbers_kept(scenario: Scenario, members: int) -> float:
    """Return how many numbers it takes to store the row weights or sketches of `members` bags.

    A replicate stores its bags so that several cases can reuse them. Return 0 if the bags are too
    large to be stored.
    """
    n, ensemble = scenario.population.n, scenario.ensemble
    if ensemble.sampling.mixes_rows:
        entries = members * ensemble.theta * n * n
        return entries * (entries <= MOST_KEPT_ENTRIES)
    return members * n * (members * n <= MOST_KEPT_WEIGHTS)


def peak_bytes(trial: Trial) -> float:
    """Return the estimated peak memory of one replicate, in bytes, if no member needs an SVD."""
    scenario, load = trial.scenario, workload(trial)
    n, d, shape = load.n, load.d, scenario.population.shape(trial.request)
    fits = load.responses * scenario.learner.fits
    numbers = _numbers_drawn(trial) + 12 * (fits * (n + d) + load.responses * shape.drawn)
    numbers += 7 * min(n, d) ** 2 + scenario.learner.peak_numbers(load)
    if n > d or not scenario.population.law.has_normal_rows:
        numbers += n * d  # a bag's rows, or the draws before they are scaled
    if shape.drawn < scenario.population.d:
        numbers += 3 * n * shape.drawn  # what a reduced draw keeps for the rest of a sweep
    if d < n <= max(TALLEST_SHARED_GRAM * d, FEW_ROWS):
        numbers += 3 * n * n
    if shape.is_mapped:
        numbers += 4 * n * d + (n + _test_rows(trial)) * d * bool(scenario.population.features)
    numbers += _test_rows(trial) * (4 * d + 8 * fits) + 3 * shape.drawn**2 * shape.rotates
    numbers += 5 * n * d * scenario.ensemble.has_own_columns
    numbers += 4 * d * load.columns * scenario.ensemble.mixes_columns
    numbers += 4 * n * load.rows * scenario.ensemble.sampling.mixes_rows
    numbers += MOST_KEPT_SKETCHINGS * numbers_kept(scenario, trial.members)
    if members := trial.members_for_sources:
        numbers = 3 * numbers + 4 * members * load.responses * max(_test_rows(trial), d)
    return 8.0 * numbers


def _test_rows(trial: Trial) -> int:
    """Return the number of test rows that one replicate of the trial draws.

    It is 0 where the metrics follow exactly from the population's moments. That needs either
    normal rows, or metrics that are all quadratic in the fit.
    """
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
    """Return the operations to draw one replicate's rows and features, and their Gram matrix."""
    population = trial.scenario.population
    n, shape = population.n, population.shape(trial.request)
    per_row = shape.is_mapped * shape.fitted * (2 * shape.drawn + OPERATIONS_PER_ACTIVATION)
    per_row += shape.rotates * 2 * shape.drawn**2
    count = shape.drawing * _numbers_drawn(trial) + n * shape.fitted * min(n, shape.fitted)
    return count + (n + _test_rows(trial)) * per_row


def shared_drawing(trial: Trial) -> float:
    """Return the operations of a replicate's draw that other trials on the same rows would reuse.

    Random features leave each trial its own activation, and its own Gram matrix.
    """
    population = trial.scenario.population
    n, shape = population.n, population.shape(trial.request)
    own = (n + _test_rows(trial)) * OPERATIONS_PER_ACTIVATION + n * min(n, shape.fitted)
    return _drawing(trial) - shape.is_mapped * shape.fitted * own


def _own_data(trial: Trial, load: Workload) -> float:
    """Return the operations to make one member's own features, columns or sketch, if it has any.

    The count includes the Gram matrix that the member then needs for itself.
    """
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
    """Return the operations to compute the metrics of one replicate from its fits."""
    load = workload(trial)
    each: float = 8 * load.n * load.d + _test_rows(trial) * (4 * load.d + 2000)
    each += OPERATIONS_PER_INTEGRAL * trial.scenario.population.has_labels
    further_fits: float = trial.scenario.learner.fits - 1  # a path's are measured in large products
    if not (trial.scenario.population.has_labels or trial.scenario.delta):
        further_fits *= PATH_SHARE_OF_MEASURING
    return OPERATIONS_PER_TRIAL + load.responses * each * (1 + further_fits)

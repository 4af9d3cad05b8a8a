"""Trial fits, each of which finds the partition of a table's rows that changes its error most."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bagrisk.core.arrays import Array, Indices
from bagrisk.tables.groups import Groups
from bagrisk.tables.leakage import LEAST_DEVIATIONS, OF_KERNEL, KernelProbe, Leak, RidgeProbe
from bagrisk.tables.partitions import Partition

# An order matters at the high correlation; or at the lower one, if its ratio is this large too.
HIGH_CORRELATION, SOME_CORRELATION, RATIO_WITH_SOME = 0.7, 0.5, 1.35
TIE = 0.75  # a partition whose ratio is this share of the largest matters about as much
# A kernel's cost is cubic in the rows, so it tries few partitions, each on a sample.
MOST_KERNEL_ROWS, MOST_KERNEL_PARTITIONS, LEAST_SAMPLED_SETS = 1000, 4, 125
LEAST_LIKENESS, PAIRINGS = 0.03, 8  # above the 1/2 that chance gives; and the draws that measure it


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The `partition`, and its `leak` if that was measured rather than given.

    It has a `serial_correlation` if that is why it is held out. If it is `for_kernel`, it
    matters to a kernel, and not to a linear model.
    """

    partition: Partition
    leak: Leak | None = None
    serial_correlation: float | None = None
    for_kernel: bool = False


# It takes the linear fit to the whole table, which every trial starts from, and the candidates.
Trial = Callable[[RidgeProbe, Sequence[Partition]], HeldOut | None]


def linear_trial(probe: RidgeProbe, candidates: Sequence[Partition]) -> HeldOut | None:
    """Return the partition that changes the error of tuned ridge most, if any matters."""
    mattering = [
        (partition, leak)
        for partition in candidates
        if (leak := probe.leak_that_matters(partition.groups, partition.threshold))
    ]
    return _largest(mattering) if mattering else _by_serial_correlation(probe, candidates)


def kernel_trial(probe: RidgeProbe, candidates: Sequence[Partition]) -> HeldOut | None:
    """Return the set of groups that changes the error of an RBF kernel most, if any matters.

    A kernel can gain from recognising a row's group only if the linear fit has left something that
    the group's rows share. So it tries only the groups whose linear residuals are most alike.
    """
    likeness = {p: _likeness(p, probe.residuals) for p in candidates if p.times is None}
    least = 0.5 + max(LEAST_LIKENESS, probe.n**-0.5)
    suspects = sorted((p for p in likeness if likeness[p] >= least), key=lambda p: -likeness[p])
    mattering = []
    for partition in suspects[:MOST_KERNEL_PARTITIONS]:
        rows = _sample_of_sets(partition.groups)
        kernel = KernelProbe(probe.features[rows], probe.centred[rows])
        if leak := kernel.leak_that_matters(Groups.of(partition.groups.labels[rows]), OF_KERNEL):
            mattering.append((partition, leak))
    if not mattering:
        return None
    return replace(_largest(mattering), for_kernel=True)


LINEAR: tuple[Trial, ...] = (linear_trial,)
LINEAR_AND_KERNEL: tuple[Trial, ...] = (linear_trial, kernel_trial)


def comes_in_runs(partition: Partition, times: Array) -> bool:
    """Whether each set's rows follow one another in the order of these times."""
    labels = partition.groups.labels[np.argsort(times, kind="stable")]
    return bool(np.count_nonzero(np.diff(labels)) < partition.groups.count)


def _largest(mattering: Sequence[tuple[Partition, Leak]]) -> HeldOut:
    """Return the partition of the largest leak. A tie goes to a label, and an order comes last."""
    # The excess is compared, so that a slight ratio never ties with one that matters.
    most = max(leak.ratio - 1 for _, leak in mattering)
    tied = [pair for pair in mattering if pair[1].ratio - 1 >= TIE * most]
    return HeldOut(*min(tied, key=lambda pair: (pair[0].rank, -pair[1].ratio)))


def _likeness(partition: Partition, residuals: Array) -> float:
    """Return how often a row's residual is nearer to one of its own set than to one of the next.

    The sets of a column of numbers are taken in order of value. So a smooth effect of a
    measurement, which the next value shares, gives about 1/2, as chance does.
    """
    labels = partition.groups.labels
    if partition.values is not None:
        labels = partition.groups.means(partition.values).argsort().argsort()[labels]
    order = np.argsort(labels, kind="stable")
    labels, residuals, sizes = labels[order], residuals[order], np.bincount(labels)
    starts, rows = sizes.cumsum() - sizes, np.flatnonzero(sizes[labels] > 1)
    own, rng = labels[rows], np.random.default_rng(0)
    beside = np.where(own + 1 < len(sizes), own + 1, own - 1)
    shifts = rng.integers(1, sizes[own], (PAIRINGS, len(rows)))
    partners = starts[own] + (rows - starts[own] + shifts) % sizes[own]
    strangers = starts[beside] + rng.integers(sizes[beside], size=partners.shape)
    near, far = (np.abs(residuals[others] - residuals[rows]) for others in (partners, strangers))
    return float(np.mean(1 + np.sign(far - near)) / 2)


def _sample_of_sets(groups: Groups) -> Indices:
    """Return at most `MOST_KERNEL_ROWS` rows, drawn set by set. A larger set is likelier to come.

    Large sets are thinned so that many fit. With only a few of a measurement's values, leaving one
    out would force the fit to extrapolate, and that would pass for a leak.
    """
    shuffled = np.random.default_rng(0).permutation(len(groups.labels))
    if len(shuffled) <= MOST_KERNEL_ROWS or groups.count <= LEAST_SAMPLED_SETS:
        return shuffled[:MOST_KERNEL_ROWS]
    turns = Groups.of(groups.labels[shuffled]).labels
    rows, turns = shuffled[np.argsort(turns, kind="stable")], np.sort(turns)
    place_in_set = np.arange(len(rows)) - np.searchsorted(turns, turns)
    return rows[place_in_set < MOST_KERNEL_ROWS // LEAST_SAMPLED_SETS][:MOST_KERNEL_ROWS]


def _by_serial_correlation(probe: RidgeProbe, candidates: Sequence[Partition]) -> HeldOut | None:
    """An order in which each row's residual is much like the last.

    Two unrelated random walks often fit each other in every run, and fail only on what follows.
    If the likeness ends where some groups do, it is those that are held out.
    """
    for order in candidates:
        if order.times is None:
            continue
        times, correlation = order.times, probe.serial_correlation(order.times)
        if correlation < max(SOME_CORRELATION, LEAST_DEVIATIONS / probe.n**0.5):
            continue
        if correlation < HIGH_CORRELATION and probe.leak(order.groups).ratio < RATIO_WITH_SOME:
            continue
        sets = [
            partition
            for partition in candidates
            if partition.times is None and comes_in_runs(partition, times)
        ]
        ending = [s for s in sets if probe.serial_correlation(times, s.groups) < correlation / 2]
        found = min(ending, key=lambda partition: partition.rank, default=order)
        return HeldOut(found, probe.leak(found.groups), correlation)
    return None

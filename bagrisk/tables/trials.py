"""Quick test fits that find whether validation must hold out groups of rows, or later rows.

Given several ways to divide a table's rows into groups or periods, each test picks the one that
most raises a fit's error when whole groups or periods are held out.
"""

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
    """The groups of rows, or periods of time, that validation holds out, and the evidence for them.

    Attributes
    ----------
    partition : the division of the rows into groups or periods.
    leak : how much holding them out changes the error, or None if the user named them.
    serial_correlation : the correlation of consecutive rows' residuals, if that is the evidence.
    for_kernel : True if holding them out raises a kernel fit's error, but not a linear fit's.
    """

    partition: Partition
    leak: Leak | None = None
    serial_correlation: float | None = None
    for_kernel: bool = False


# It takes the linear fit to the whole table, which every trial starts from, and the candidates.
Trial = Callable[[RidgeProbe, Sequence[Partition]], HeldOut | None]


def linear_trial(probe: RidgeProbe, candidates: Sequence[Partition]) -> HeldOut | None:
    """Return the candidate partition that most raises tuned ridge's error when it is held out.

    If none raises it enough, serially correlated residuals may still pick one. Otherwise the result
    is None.
    """
    mattering = [
        (partition, leak)
        for partition in candidates
        if (leak := probe.leak_that_matters(partition.groups, partition.threshold))
    ]
    return _largest(mattering) if mattering else _by_serial_correlation(probe, candidates)


def kernel_trial(probe: RidgeProbe, candidates: Sequence[Partition]) -> HeldOut | None:
    """Return the candidate partition that most raises an RBF kernel's error, or None if none does.

    A kernel can gain from recognising a row's group only if the linear fit has left something that
    the group's rows share. So only the partitions whose linear residuals are most alike within a
    group are tried. A rise too small to matter does not count.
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
    """Return whether each set of the partition is one unbroken run, in the order of `times`."""
    labels = partition.groups.labels[np.argsort(times, kind="stable")]
    return bool(np.count_nonzero(np.diff(labels)) < partition.groups.count)


def _largest(mattering: Sequence[tuple[Partition, Leak]]) -> HeldOut:
    """Return the division of the rows that most raises a fit's error when its sets are held out.

    `mattering` pairs each division with its measured rise. Among rises that are about as large,
    groups that a column identifies are preferred most, and periods of time least.
    """
    # The excess is compared, so that a slight ratio never ties with one that matters.
    most = max(leak.ratio - 1 for _, leak in mattering)
    tied = [pair for pair in mattering if pair[1].ratio - 1 >= TIE * most]
    return HeldOut(*min(tied, key=lambda pair: (pair[0].rank, -pair[1].ratio)))


def _likeness(partition: Partition, residuals: Array) -> float:
    """Return a score, from 0 to 1, of how alike the `residuals` are within each group of rows.

    Each row is paired at random with a row of its own group and a row of the next group. The score
    is the share of pairings in which the first has the nearer residual, so chance gives 1/2. Groups
    that come from a numeric column are put in order of value, so a smooth effect of that column
    also gives about 1/2.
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
    """Return the indices of a random sample of rows, drawn group by group, for a quick kernel fit.

    There are at most `MOST_KERNEL_ROWS`. A larger group is likelier to be drawn, but gives only
    some of its rows, so that the sample has many groups. If the groups were a few values of a
    numeric column, holding one out would force the fit to extrapolate, and the rise in error would
    be mistaken for dependence within groups.
    """
    shuffled = np.random.default_rng(0).permutation(len(groups.labels))
    if len(shuffled) <= MOST_KERNEL_ROWS or groups.count <= LEAST_SAMPLED_SETS:
        return shuffled[:MOST_KERNEL_ROWS]
    turns = Groups.of(groups.labels[shuffled]).labels
    rows, turns = shuffled[np.argsort(turns, kind="stable")], np.sort(turns)
    place_in_set = np.arange(len(rows)) - np.searchsorted(turns, turns)
    return rows[place_in_set < MOST_KERNEL_ROWS // LEAST_SAMPLED_SETS][:MOST_KERNEL_ROWS]


def _by_serial_correlation(probe: RidgeProbe, candidates: Sequence[Partition]) -> HeldOut | None:
    """Return periods or groups to hold out because consecutive residuals are correlated, or None.

    `candidates` are ways to divide the rows, some into groups and some into periods of time. Those
    by time are tried in turn, until the residuals of the ridge fit `probe` are correlated along
    one. That one is returned, unless the correlation ends at the borders of some candidate's
    groups, which are then returned instead.

    The error on held-out periods can miss this dependence: two unrelated random walks often fit
    each other in every period, and fail only on what follows.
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

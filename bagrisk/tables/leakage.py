"""Measuring leakage: how much of a fit's accuracy comes from having seen a row's own group.

The measure uses the ridge fit of least leave-one-out error, on standardised columns. For its hat
matrix H = VVᵀ and residuals e, a group g that is left out has the residuals (I − H_gg)⁻¹ e_g. The
*ratio* of a grouping is the mean square of those residuals, over its value for random groups of the
same sizes.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

import numpy as np

from bagrisk.core.arrays import Array, Indices
from bagrisk.learners.left_out.axes import principal_axes
from bagrisk.learners.ridge.spectral import SpectralFits
from bagrisk.linalg.spectrum import Spectrum, spectrum_of_gram
from bagrisk.populations.kernels import Rbf
from bagrisk.tables.groups import Groups

SHUFFLES, FIRST_SHUFFLES = 40, 4
LEAST_DEVIATIONS = 4  # of the shuffles, by which a partition must lie above them
LEAST_GAIN = 4  # over n: a smaller share of the mean's error is never taken for skill


@dataclass(frozen=True)
class Threshold:
    """The limits beyond which holding out whole groups of rows raises a fit's error by much.

    Attributes
    ----------
    ratio : the rise is large if holding out the groups multiplies the error by at least this much.
    gain_kept : it is also large if R², with the groups held out, is less than this share of R² with
        random groups held out.
    """

    ratio: float
    gain_kept: float


USUAL = Threshold(1.25, 0.5)
# Files are often sorted by something, so their order must show more.
OF_FILE_ORDER = Threshold(2.0, -math.inf)
# Learners are compared by gaps of a few per cent, so a leak that favours a kernel counts sooner.
OF_KERNEL = Threshold(1.1, 0.5)


@dataclass(frozen=True)
class Leak:
    """A measure of how much a fit's error rises when whole groups of rows are held out.

    Attributes
    ----------
    by_rows : the mean squared error with single rows held out.
    held_out : the mean squared error with each group held out.
    shuffled : the same error for random groups of the same sizes, averaged over the shuffles.
    deviation : the standard deviation of that error among the shuffles.
    shuffled_gain, held_out_gain : the share of the error of predicting the mean that the fit
        removes, with the random groups and with the true ones.
    rows : the number of rows.
    """

    by_rows: float
    held_out: float
    shuffled: float
    deviation: float  # among the shuffles
    shuffled_gain: float
    held_out_gain: float
    rows: int

    @property
    def ratio(self) -> float:
        return self.held_out / self.shuffled

    def is_large(self, threshold: Threshold) -> bool:
        has_gain = self.shuffled_gain > LEAST_GAIN / self.rows
        loses_gain = self.held_out_gain < threshold.gain_kept * self.shuffled_gain
        return self.ratio >= threshold.ratio or (has_gain and loses_gain)

    def matters(self, threshold: Threshold) -> bool:
        """Return whether holding out the groups raises the error by much, and by more than chance.

        `threshold` says how much is needed. Chance is the scatter of the error among random groups.
        """
        is_sure = self.held_out - self.shuffled >= LEAST_DEVIATIONS * self.deviation
        return is_sure and self.is_large(threshold)


class RidgeProbe:
    """A trial ridge fit, used to measure how a table's error changes when groups are held out.

    It fits `response` to the standardised `features`, of shape (n, d), with an intercept, at the
    penalty of least leave-one-out error.
    """

    def __init__(self, features: Array, response: Array) -> None:
        self.features, self.centred = features, response - response.mean()
        self.n = n = len(response)
        scales = features.std(axis=0)
        varies = scales > 1e-14 * np.abs(features).max(axis=0)
        standardised = features[:, varies] / scales[varies] if varies.any() else np.ones((n, 1))
        spectrum, penalties = self._spectrum(standardised)
        fits = SpectralFits(spectrum, self.centred[:, None], penalties)
        errors = (fits.left_out()[:, 0] ** 2).mean(axis=0)
        best = int(errors.argmin())
        self.residuals = fits.residuals[:, 0, best]
        shrunk = spectrum.left * (spectrum.values * np.sqrt(fits.gains[:, best]))
        self.root = np.column_stack([shrunk, np.full(n, n**-0.5)])
        # What an exact fit leaves is rounding, whose ratios mean nothing.
        self._floor = 1e-12 * float(self.centred.var()) or 1.0
        self.by_rows = float(errors[best])

    def _spectrum(self, standardised: Array) -> tuple[Spectrum, Array]:
        """Return the spectrum of the centred features, and the penalties nλ to try."""
        axes = principal_axes(standardised, np.ones(self.n), True)
        spectrum = Spectrum(axes.scores, axes.lengths, None, axes.blur, np.ones(self.n))
        return spectrum, standardised.size * np.geomspace(1e-9, 10, 31)

    def serial_correlation(
        self, times: Array, apart: Groups | None = None, within: Groups | None = None
    ) -> float:
        """Return the correlation of the residuals of neighbouring rows, in the order of `times`.

        It is 1 − d/2 for the Durbin–Watson statistic d. With `apart`, only neighbours in different
        groups count. With `within`, each group's mean is first taken off its residuals.
        """
        order, residuals = np.argsort(times, kind="stable"), self.residuals
        if within is not None:
            residuals = residuals - within.means(residuals)[within.labels]
        steps = np.diff(residuals[order])
        if apart is not None:
            steps = steps[np.diff(apart.labels[order]) != 0]
        variance = residuals.var() + self._floor
        return float(1 - (np.mean(steps**2) / 2 + self._floor) / variance)

    def leak(self, groups: Groups) -> Leak:
        """Return the fit's errors with the `groups` held out, beside those for shuffled groups."""
        own, shuffles = self._errors(groups.labels), self._shuffled_errors(groups)
        return self._compared(*own, list(islice(shuffles, SHUFFLES)))

    def held_out_error(self, groups: Groups) -> float:
        return self._errors(groups.labels)[0]

    def leak_that_matters(self, groups: Groups, threshold: Threshold) -> Leak | None:
        """Return how much holding out the `groups` raises the fit's error, or None if too little.

        The rise is measured against random groups of the same sizes. It must pass `threshold`, and
        exceed chance. Two quick tests first dismiss most rises that do not. One compares with
        holding out single rows, whose error is no higher than that of random groups. The other uses
        only a few draws of random groups.
        """
        own = self._errors(groups.labels)
        of_mean = float(self.centred.var(ddof=1)) * self.n / (self.n - 1)
        by_rows = [(self.by_rows + self._floor, of_mean + self._floor)]
        if not self._compared(*own, by_rows).is_large(threshold):
            return None
        shuffles = self._shuffled_errors(groups)
        first = list(islice(shuffles, FIRST_SHUFFLES))
        lenient = Threshold(0.95 * threshold.ratio, 1.2 * threshold.gain_kept)
        if not self._compared(*own, first).is_large(lenient):
            return None
        leak = self._compared(*own, [*first, *islice(shuffles, SHUFFLES - FIRST_SHUFFLES)])
        return leak if leak.matters(threshold) else None

    def _shuffled_errors(self, groups: Groups) -> Iterator[tuple[float, float]]:
        rng = np.random.default_rng(0)
        while True:
            yield self._errors(rng.permutation(groups.labels))

    def _compared(self, error: float, of_mean: float, shuffles: list[tuple[float, float]]) -> Leak:
        ours, means = np.array(shuffles).T
        return Leak(
            by_rows=self.by_rows,
            held_out=error,
            shuffled=float(ours.mean()),
            deviation=float(ours.std()),
            shuffled_gain=float(1 - ours.mean() / means.mean()),
            held_out_gain=1 - error / of_mean,
            rows=self.n,
        )

    def _errors(self, labels: Indices) -> tuple[float, float]:
        """Return the mean squared errors of the fit and of the mean, with each group left out.

        `labels` gives each row's group.
        """
        sizes, order = np.bincount(labels), np.argsort(labels, kind="stable")
        starts, total = sizes.cumsum() - sizes, 0.0
        for size in np.unique(sizes):
            rows = order[starts[sizes == size, None] + np.arange(size)]
            total += float((_left_out(self.root[rows], self.residuals[rows, None]) ** 2).sum())
        of_mean = np.mean(Groups(labels).residuals_of_mean(self.centred) ** 2)
        error = total / self.n if math.isfinite(total) else math.inf
        return error + self._floor, float(of_mean) + self._floor


class KernelProbe(RidgeProbe):
    """A trial kernel ridge fit, used to measure how the error changes when groups are held out.

    The kernel is exp(−‖x − x′‖²/d), on standardised columns. The cost is cubic in the rows.
    """

    def _spectrum(self, standardised: Array) -> tuple[Spectrum, Array]:
        gram = Rbf(1.0)(standardised, standardised, standardised.shape[1])
        return spectrum_of_gram(gram, np.ones(self.n)), self.n * np.geomspace(1e-7, 10, 25)


def _left_out(blocks: Array, residuals: Array) -> Array:
    """Return the residuals that each group of rows would have if a ridge fit had left it out.

    Write the fit's hat matrix as VVᵀ. For each group, `blocks` holds its rows B of V, of shape
    (size, k), and `residuals` its ordinary residuals e. The result is (I − BBᵀ)⁻¹e, which is found
    by a system whose side is the smaller of size and k.
    """
    _, size, k = blocks.shape
    if size <= k:
        return np.asarray(np.linalg.solve(np.eye(size) - blocks @ blocks.mT, residuals), np.float64)
    inner = np.linalg.solve(np.eye(k) - blocks.mT @ blocks, blocks.mT @ residuals)
    return residuals + blocks @ inner

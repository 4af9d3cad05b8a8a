"""The rows of a real table, of which a replicate draws n without replacement."""

# Its properties stand for class attributes of `Population`, which are never written to.
# mypy: disable-error-code="override"
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
from numpy.random import Generator
from scipy.linalg import solve_triangular
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from bagrisk.core.arrays import Array, Frozen, Indices, label_equal_rows
from bagrisk.core.errors import SettingError
from bagrisk.core.streams import Streams
from bagrisk.linalg import cholesky
from bagrisk.linalg.design import Design
from bagrisk.populations.kernels import Kernel
from bagrisk.populations.population import DrawsPairs, Population
from bagrisk.populations.sample import DrawRequest, NewRows, Sample, Shape
from bagrisk.populations.scaling import standardized, with_medians
from bagrisk.populations.splits import RANDOM_ROWS, Split
from bagrisk.populations.traits import Growth

OPERATIONS_PER_COPY = 10  # of one stored number


@dataclass(frozen=True)
class TableData:
    """A table's numbers, and how a replicate takes its rows from them.

    Attributes
    ----------
    x, y : the features, of shape (N, d), and the target. Any scales and medians in `x` are those of
        the whole table, which is how the theory sees it.
    test_x, test_y : another table to test on, if there is one.
    split : how the training rows are drawn.
    learns_scales : whether each replicate standardises the columns again, on its training rows.
    gaps, test_gaps : 1 for each missing cell that a replicate fills from its training rows.
    most_tested : the largest number of rows on which one fit is tested.
    """

    x: Frozen
    y: Frozen
    test_x: Frozen | None = None
    test_y: Frozen | None = None
    split: Split = RANDOM_ROWS
    learns_scales: bool = False
    gaps: Frozen | None = None
    test_gaps: Frozen | None = None
    most_tested: int | None = None

    @property
    def most_training_rows(self) -> int:
        return self.rows if self.test_x else self.split.most_training_rows(self.rows)

    @cached_property
    def is_standardized(self) -> bool:
        return bool(np.allclose(self.x.array.var(axis=0), 1))

    def tested_rows(self, n: int) -> int:
        """Return about how many test rows score one fit to n training rows."""
        rows = len(self.test_y.array) if self.test_y else self.split.tested_rows(self.rows, n)
        return min(rows, self.most_tested or rows)

    def divided(self, rng: Generator, n: int) -> tuple[Indices, Indices]:
        """Draw the indices of n training rows, and those of all the rows that could test them."""
        chosen, tested = self.split.draw(rng, self.rows, n)
        return chosen, tested if self.test_y is None else rng.permutation(len(self.test_y.array))

    def ready(self, chosen: Indices, tested: Indices) -> tuple[Array, Array, Array, Array]:
        """Return one replicate's training X and y and its test X and y, ready to be fitted.

        `chosen` and `tested` are the indices of the training and the test rows, of which at most
        `most_tested` test rows are kept. If the table is set to do so, missing cells are filled
        and columns standardised, using the training rows alone.
        """
        tested = np.sort(tested[: self.most_tested])
        x, test_x = self.x.array[chosen], (self.test_x or self.x).array[tested]
        if self.gaps is not None:
            x[self.gaps.array[chosen] > 0] = np.nan
            test_x[(self.test_gaps or self.gaps).array[tested] > 0] = np.nan
            x, test_x = with_medians(x, test_x)
        if self.learns_scales:
            x, test_x = standardized(x, test_x)
        return x, self.y.array[chosen], test_x, (self.test_y or self.y).array[tested]

    @property
    def rows(self) -> int:
        return len(self.y.array)

    @cached_property
    def varying_columns(self) -> int:
        return int(np.count_nonzero(np.ptp(self.x.array, axis=0)))

    @cached_property
    def has_labels(self) -> bool:
        return bool((np.abs(self.y.array) == 1).all())

    @cached_property
    def variances(self) -> tuple[float, float]:
        """The mean variance of a column of X, and that of y."""
        return float(self.x.array.var(axis=0).mean()) or 1.0, float(self.y.array.var()) or 1.0


@dataclass(frozen=True)
class Table(Population, DrawsPairs):
    """The population of a real table's rows, of which each replicate trains on n.

    A fit is tested on the rows that the split leaves, or on a separate test table if there is one.

    Attributes
    ----------
    data : the table's numbers, and the way to split them.
    kernel : if given, the fit is on features whose inner products are this kernel's values.
    """

    data: TableData
    kernel: Kernel | None = None

    growth = Growth(is_possible=False, has_limit=False)

    def __post_init__(self) -> None:
        if self.n > (most := self.data.most_training_rows):
            why = "" if self.data.test_x else ", so that some are left to test on"
            problem = f"n = {self.n:,} must be at most {most:,}{why}"
            raise SettingError("n", f"the table has {self.data.rows:,} rows, and {problem}")

    def draw(self, request: DrawRequest, streams: Streams) -> Sample:
        return self._sample(*self._divided(streams))

    def draw_pair(
        self, request: DrawRequest, first: Streams, second: Streams
    ) -> tuple[Sample, Sample] | None:
        """Draw two training sets from the table independently, and return them as two samples.

        Both are tested on the same rows: those that are test rows in both draws. Return None if
        there is no such row. `first` and `second` supply each draw's random numbers.
        """
        (one, tested), (other, also_tested) = self._divided(first), self._divided(second)
        if not len(tested := tested[np.isin(tested, also_tested)]):
            return None
        return (
            self.on_features(self._sample(one, tested), first),
            self.on_features(self._sample(other, tested), second),
        )

    def _divided(self, streams: Streams) -> tuple[Indices, Indices]:
        return self.data.divided(streams.named("rows of a table", self.data.rows), self.n)

    def _sample(self, chosen: Indices, tested: Indices) -> Sample:
        x, y, test_x, test_y = self.data.ready(chosen, tested)
        y, test = y[:, None], NewRows(test_x, test_y[:, None], mean_labels=test_y[:, None])
        if self.kernel is None:
            return Sample(Design(x), y, lambda: test)
        # Copies of a row must have the very same features. Otherwise a fit with no penalty would
        # use the rounding between them to explain the differences in their y.
        labels = label_equal_rows(x)
        distinct = x[np.unique(labels, return_index=True)[1]]
        kernel = partial(self.kernel, right=distinct, d=self.data.varying_columns)
        design, to_duals = _kernel_features(kernel(distinct))
        if len(distinct) < len(x):
            design = Design(design.matrix[labels])
        # The test rows' features are never formed: coefficients go to the dual ones first.
        return Sample(
            design, y, lambda: replace(test, rows=aslinearoperator(kernel(test_x)) @ to_duals)
        )

    def shape(self, request: DrawRequest) -> Shape:
        is_mapped = self.kernel is not None or self.features is not None
        return Shape(self.d, self.fitted_columns, is_mapped=is_mapped, drawing=OPERATIONS_PER_COPY)

    @property
    def has_labels(self) -> bool:
        return self.data.has_labels

    @property
    def has_columns(self) -> bool:
        return self.kernel is None

    @property
    def column_variance(self) -> float:
        return 1 / self.n if self.kernel else self.data.variances[0]

    @property
    def variance_range(self) -> tuple[float, float]:
        if self.kernel or self.features:
            least, total = super().variance_range
            return min(least, 1.0), max(total, self.fitted_columns if self.features else 1.0)
        variances = self.data.x.array.var(axis=0)
        return float(variances[variances > 0].min()), float(variances.sum())

    @property
    def variance_parts(self) -> tuple[float, ...]:
        return (self.data.variances[1],)

    @property
    def fitted_columns(self) -> int:
        return self.n if self.kernel else super().fitted_columns

    @property
    def test_rows(self) -> int:
        return max(self.data.tested_rows(self.n), 1)

    def at_size(self) -> Self:
        return self

    def resized(self, n: int) -> Self:
        features = self.features and replace(self.features, width=self.fitted_columns / n)
        return replace(self, n=n, gamma=self.d / n, features=features)


def _kernel_features(gram: Array) -> tuple[Design, Any]:
    """Return features Φ whose Gram matrix ΦΦᵀ is the kernel matrix `gram`, and a linear map.

    The map takes a fit's coefficients b on Φ to the dual coefficients α, for which b = Φᵀα.
    """
    # The fit checks its own condition, so here the least eigenvalue need only be above rounding.
    rounding = 10 * np.finfo(float).eps * gram.trace()
    factor = cholesky.factorise(gram.copy().T, size=rounding * cholesky.LARGEST_CONDITION)
    if factor is not None:
        features = np.tril(factor)
        solve = partial(solve_triangular, features, trans="T", lower=True, check_finite=False)
        to_duals = LinearOperator(gram.shape, solve, matmat=solve, dtype=float)
        return Design(features, gram=lambda: gram), to_duals
    values, vectors = np.linalg.eigh(gram)
    kept = values > np.finfo(float).eps * len(values) * values[-1]
    roots = np.sqrt(values[kept])
    return Design(vectors[:, kept] * roots), aslinearoperator(vectors[:, kept] / roots)

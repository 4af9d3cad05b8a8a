"""The rows of a real table, of which a replicate draws n without replacement."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

# Its properties stand for class attributes of `Population`, which are never written to.
# mypy: disable-error-code="override"
from scipy.linalg import solve_triangular
from scipy.sparse.linalg import LinearOperator, aslinearoperator

from bagrisk.core.arrays import Array, Frozen
from bagrisk.core.errors import SettingError
from bagrisk.core.streams import Streams
from bagrisk.linalg import cholesky
from bagrisk.linalg.design import Design
from bagrisk.populations.kernels import Kernel
from bagrisk.populations.population import Population, Shape
from bagrisk.populations.sample import DrawRequest, NewRows, Sample

OPERATIONS_PER_COPY = 10  # of one stored number


@dataclass(frozen=True)
class TableData:
    """X of shape (N, d) and y of shape (N,); and another such pair to test on, if there is one."""

    x: Frozen
    y: Frozen
    test_x: Frozen | None = None
    test_y: Frozen | None = None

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
class Table(Population):
    """A fit to n of the rows is tested on all the others, or on the table's test rows.

    With a `kernel`, the fit is on features whose inner products are its values.
    """

    data: TableData
    kernel: Kernel | None = None

    has_limit = can_grow = False

    def __post_init__(self) -> None:
        rows = self.data.rows
        if self.n > rows or (self.n == rows and self.data.test_x is None):
            most = "less, so that some are left to test on"
            if self.data.test_x:
                most = f"at most {rows:,}"
            raise SettingError(
                "n", f"the table has {rows:,} rows, and n = {self.n:,} must be {most}"
            )

    def draw(self, request: DrawRequest, streams: Streams) -> Sample:
        data = self.data
        chosen = streams.named("rows of a table", data.rows).permutation(data.rows)[: self.n]
        x, y = data.x.array[chosen], data.y.array[chosen, None]
        test_x, test_y = (data.test_x or data.x).array, (data.test_y or data.y).array[:, None]
        weights = np.ones(len(test_y))
        if data.test_x is None:
            weights[chosen] = 0  # which spares a copy of the others
        test = NewRows(test_x, test_y, weights / weights.sum(), test_y)
        if self.kernel is None:
            return Sample(Design(x), y, lambda: test)
        kernel = partial(self.kernel, right=x, d=data.varying_columns)
        design, to_duals = _kernel_features(kernel(x))
        # The test rows' features are never formed: coefficients go to the dual ones first.
        return Sample(
            design, y, lambda: replace(test, rows=aslinearoperator(kernel(test_x)) @ to_duals)
        )

    def shape(self, request: DrawRequest) -> Shape:
        is_mapped = self.kernel is not None or self.features is not None
        return Shape(self.d, self.fitted_columns, is_mapped=is_mapped, drawing=OPERATIONS_PER_COPY)

    def departures(self) -> dict[str, Any]:
        return super().departures() | ({"kernel": self.kernel} if self.kernel else {})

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
        return len((self.data.test_y or self.data.y).array)

    @property
    def user_code(self) -> list[Any]:
        return [*super().user_code, getattr(self.kernel, "code", None)]

    def at_size(self) -> Self:
        return self

    def resized(self, n: int) -> Self:
        features = self.features and replace(self.features, width=self.fitted_columns / n)
        return replace(self, n=n, gamma=self.d / n, features=features)


def _kernel_features(gram: Array) -> tuple[Design, Any]:
    """Φ with ΦΦᵀ = K; and the linear map from a fit's b to the α for which b = Φᵀα."""
    factor = cholesky.factorise(gram.copy().T)
    if factor is not None:
        features = np.tril(factor)
        solve = partial(solve_triangular, features, trans="T", lower=True, check_finite=False)
        to_duals = LinearOperator(gram.shape, solve, matmat=solve, dtype=float)
        return Design(features, gram=gram), to_duals
    values, vectors = np.linalg.eigh(gram)
    kept = values > np.finfo(float).eps * len(values) * values[-1]
    roots = np.sqrt(values[kept])
    return Design(vectors[:, kept] * roots), aslinearoperator(vectors[:, kept] / roots)

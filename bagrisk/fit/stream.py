"""Bagged ridge regression on a stream of rows, in memory that does not grow with them."""

from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from bagrisk.core.arrays import Array, Indices
from bagrisk.fit.candidates import Candidate
from bagrisk.fit.columns import ColumnSummary, own_columns
from bagrisk.fit.independent_weights import weights_of_rows
from bagrisk.learners.left_out.axes import svd_to_rounding
from bagrisk.learners.ridge.updating import updated_factor

MOST_ROWS_AT_ONCE = 16_384  # so that a large batch is not copied whole for each member


@dataclass(frozen=True, eq=False)
class Stream:
    """The state of a bagged ridge fit that takes its rows in batches, as `partial_fit` does.

    A batch gives a new state, and changes no old one.

    Attributes
    ----------
    candidate : the ensemble's settings. Its sampling must have independent weights.
    columns : for each member, the indices of its columns of [X y].
    factors : for each member, the triangular QR factor of its weighted rows. With an intercept the
        rows begin with a 1, and are centred at the `summary`'s means, to keep their digits.
    summary : the means, variances and ranges of the columns [X y], over the rows that are in the
        factors; None before the first.
    waiting : the batches [X y] that are not yet in the factors. They wait while they take less room
        than the factors would.
    """

    candidate: Candidate
    seed: int
    has_intercept: bool
    columns: tuple[Indices, ...]
    factors: tuple[Array, ...]
    summary: ColumnSummary | None = None
    waiting: tuple[Array, ...] = ()
    waiting_rows: int = 0

    @classmethod
    def start(cls, candidate: Candidate, seed: int, has_intercept: bool, d: int) -> "Stream":
        """Return the state of a streaming fit of `candidate` to `d` features, before any rows."""
        drawn = islice(own_columns(seed, d, candidate.column_share), candidate.bags)
        columns = tuple(np.append(own, d) for own in drawn)
        factors = tuple(np.zeros((0, has_intercept + len(own))) for own in columns)
        return cls(candidate, seed, has_intercept, columns, factors)

    def with_rows(self, features: Array, response: Array) -> "Stream":
        """Return a new state of the streaming fit, which also includes this batch of rows."""
        waiting = (*self.waiting, np.column_stack([features, response]))
        stream = replace(self, waiting=waiting, waiting_rows=self.waiting_rows + len(response))
        room = len(self.columns) * len(self.columns[0]) ** 2
        return stream if stream.waiting_rows * waiting[0].shape[1] < room else stream.settled()

    def settled(self) -> "Stream":
        """Return a state that is ready to `solve`, with no batches of rows left waiting.

        The buffered rows are merged into each member's triangular factor.
        """
        if not self.waiting:
            return self
        stream, rows = replace(self, waiting=(), waiting_rows=0), np.vstack(self.waiting)
        for start in range(0, len(rows), MOST_ROWS_AT_ONCE):
            stream = stream._with_factors_updated(rows[start : start + MOST_ROWS_AT_ONCE])
        return stream

    def solve(self) -> tuple[Array, float]:
        """Return the mean of the members' coefficients, and of their intercepts.

        The state must be `settled`. A member that has no rows yet predicts 0.
        """
        assert self.summary is not None and not self.waiting
        total = np.zeros(len(self.summary.means))  # the intercept stands in y's place
        for columns, factor in zip(self.columns, self.factors, strict=True):
            if len(factor):
                total[columns] += self._solve_member(self.summary, columns, factor)
        return total[:-1] / len(self.factors), float(total[-1]) / len(self.factors)

    def _with_factors_updated(self, rows: Array) -> "Stream":
        before, summary = self.summary, ColumnSummary.of(rows)
        summary = before.joined(summary) if before else summary
        if self.has_intercept:
            rows = np.column_stack([np.ones(len(rows)), rows - summary.means])
        sampling, span = self.candidate.drawn_by, (summary.rows - len(rows), summary.rows)
        factors = []
        for member, (columns, factor) in enumerate(zip(self.columns, self.factors, strict=True)):
            if self.has_intercept and before and len(factor):
                factor = factor.copy()  # a new centre changes only the intercept's row
                factor[0, 1:] -= factor[0, 0] * (summary.means - before.means)[columns]
            weights = weights_of_rows(sampling, self.seed, member, *span)
            own = rows.take(chosen := (weights > 0).nonzero()[0], 0, mode="clip")
            if self.candidate.column_share < 1:
                own = own.take(np.r_[0, columns + 1] if self.has_intercept else columns, 1)
            if (weights[chosen] != 1).any():
                own *= np.sqrt(weights[chosen])[:, None]
            factors.append(updated_factor(factor, own) if len(own) else factor)
        return replace(self, factors=tuple(factors), summary=summary)

    def _solve_member(self, summary: ColumnSummary, columns: Indices, factor: Array) -> Array:
        """Return one member's ridge coefficients, followed by its intercept.

        `factor` is the triangular QR factor of the member's weighted rows on its `columns`, and
        `summary` has the statistics that scale and centre those columns.
        """
        features, first = columns[:-1], int(self.has_intercept)
        scales = summary.factors(self.has_intercept, self.candidate.standardize)[features]
        sizes = scales * np.sqrt(summary.rows * (summary.variances + summary.means**2))[features]
        matrix, targets = factor[first:, first:-1] * scales, factor[first:, -1]
        left, lengths, directions, _ = svd_to_rounding(matrix, sizes, summary.rows)
        gains = 1 / (lengths + summary.rows * self.candidate.ridge / lengths)
        slopes = scales * ((gains * (targets @ left)) @ directions)
        if not self.has_intercept:
            return np.append(slopes, 0.0)
        means = summary.means[columns] + factor[0, 1:] / factor[0, 0]  # of the member's own rows
        return np.append(slopes, means[-1] - means[:-1] @ slopes)

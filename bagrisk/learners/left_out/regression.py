"""Fitting bagged ridge to one response, with exact residuals for each left-out group of rows.

Each member has an unpenalised intercept of its own. The ensemble's left-out residual on a row is
the mean of its members', with the weight of that row's whole group set to 0 in every bag, and nλ
unchanged. An empty bag predicts 0.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bagrisk.core.arrays import Array, Indices, label_equal_rows
from bagrisk.core.fields import Summable
from bagrisk.learners.left_out.axes import principal_axes
from bagrisk.learners.left_out.bags import NestedBags, Solutions
from bagrisk.learners.left_out.dependent import solve_dependent
from bagrisk.learners.left_out.general import solve_general, svd_of_bag, svd_of_table
from bagrisk.learners.left_out.tall import solve_tall
from bagrisk.learners.left_out.wide import solve_wide, sum_wide_bags

MOST_ROWS_TOGETHER = 200  # of a table whose bags are small enough to be solved together
MOST_ROWS_PER_AXIS = 3  # of a table for `dependent.py`; in a taller one, few bags miss an axis


class Draw(NamedTuple):
    """One random draw of groups of rows, which gives one bag to each of several ensembles.

    The ensembles differ in bag size. The bag of ensemble k holds the first `counts[k]` of the
    `groups`, with their `weights`.
    """

    groups: Indices
    weights: Array  # of those groups, all above 0
    counts: Indices  # ascending

    @classmethod
    def of_weights(cls, weights: Array) -> "Draw":
        """Return the draw for a single bag, which holds the groups whose `weights` are above 0."""
        groups = weights.nonzero()[0]
        return cls(groups, weights[groups], np.array([len(groups)]))


@dataclass(frozen=True, eq=False)
class RegressionFit(Summable):
    """One ensemble's coefficients, with its training and its left-out residuals."""

    coefficients: Array  # (d,)
    intercept: float
    residuals: Array  # (n,)
    left_out_residuals: Array  # (n,)
    depends_on_column_scale: float  # the share of its members whose residuals do

    def on_all_columns(self, columns: Indices, d: int) -> "RegressionFit":
        """Return this fit on `columns` as a fit on all d columns, with 0 for the other ones."""
        coefficients = np.zeros(d)
        coefficients[columns] = self.coefficients
        return replace(self, coefficients=coefficients)


class Regression:
    """A table's regression problem, prepared once for fitting many bagged ridge ensembles.

    Rows of one group with the same features are solved as one row: their mean, with their count as
    its weight. That changes no fit, and keeps such tables on the quick solvers.

    Parameters
    ----------
    features : X, of shape (n, d).
    response : y, of shape (n,).
    groups : each row's group, numbered from 0. By default each row is a group of its own.
    intercept : whether each member has an unpenalised intercept.
    """

    def __init__(
        self, features: Array, response: Array, groups: Indices | None = None, *, intercept: bool
    ) -> None:
        self.n, self.has_intercept = len(response), intercept
        groups = np.arange(self.n) if groups is None else groups
        self.group_count = int(groups.max()) + 1
        self._merged = _merged_rows(features, groups, self.group_count)
        self._copies = np.bincount(self._merged).astype(np.float64)
        firsts = np.unique(self._merged, return_index=True)[1]
        self._group_sizes = np.bincount(groups[firsts])
        self._group_starts = self._group_sizes.cumsum() - self._group_sizes

        self.axes = principal_axes(features[firsts], self._copies, intercept)
        # A wide table has an axis for each row, unless some of its rows depend on others.
        spanned, most = self.axes.count + intercept, features.shape[1] + intercept
        self._has_dependent_rows = (
            spanned < min(len(firsts), most) and len(firsts) <= MOST_ROWS_PER_AXIS * spanned
        )
        self.level = float(response.mean()) if intercept else 0.0
        self._centred = response - self.level
        self._response = np.bincount(self._merged, self._centred) / self._copies

    def fit(self, draws: Iterable[Draw], ridge: float) -> list[RegressionFit]:
        """Fit and return several bagged ridge ensembles that differ in bag size, at λ = `ridge`.

        Each of the `draws` is a random sequence of groups of rows, and gives one member to every
        ensemble: the bag for ensemble k holds the first `counts[k]` groups of the draw.
        """
        if self.n == self.group_count <= MOST_ROWS_TOGETHER:
            draws = list(draws)
            if together := self._fit_together(draws, self.n * ridge):
                return self._fits(together)
        total: _Total | None = None
        for draw in draws:
            total = total or _Total(self, len(draw.counts))
            self._add_members(total, draw, self.n * ridge)
            total.members += 1
        assert total is not None
        return self._fits(total)

    def ridge_path(self, ridges: Sequence[float]) -> list[RegressionFit]:
        """Return the unbagged ridge fit on all rows at each of `ridges`, from one decomposition."""
        everything = Draw.of_weights(np.ones(self.group_count))
        table, penalties = self._bags(everything), self.n * np.array(ridges)
        parts = svd_of_table(self.axes, table, self.has_intercept)
        total = _Total(self, len(ridges), members=1)
        solutions = solve_general(self.axes, self._response, table, parts, penalties, self.level)
        total.add(np.arange(len(ridges)), table.rows, solutions)
        return self._fits(total)

    def _fit_together(self, draws: list[Draw], penalty: float) -> "_Total | None":
        """Fit a ridge member to each random bag in `draws`, all in one batch, and return their sum.

        The result is None unless the bags are unweighted, well conditioned and of one size, with
        more than two rows but no more than a fit has unknowns.
        """
        size, axes = len(draws[0].groups), self.axes
        if not 2 < size <= axes.count + self.has_intercept:
            return None
        if any(draw.counts.tolist() != [size] or (draw.weights != 1).any() for draw in draws):
            return None
        bags = np.array([draw.groups for draw in draws])
        solutions = sum_wide_bags(axes, self._response, bags, penalty, self.has_intercept)
        if solutions is None:
            return None
        total = _Total(self, ensembles=1, members=len(draws))
        total.add(np.array([0]), np.arange(self.n), solutions)
        return total

    def _add_members(self, total: "_Total", draw: Draw, penalty: float) -> None:
        bags, axes = self._bags(draw), self.axes
        is_usual = (draw.counts > 1) & (axes.count > 0)
        is_wide = bags.ends <= axes.count + self.has_intercept
        wide, tall = np.flatnonzero(is_usual & is_wide), np.flatnonzero(is_usual & ~is_wide)
        unsolved = np.flatnonzero(~is_usual).tolist()
        common = (axes, self._response)

        is_by_rows = len(bags.group_sizes) == len(bags.rows)
        if self._has_dependent_rows and penalty == 0 and is_by_rows and is_usual.any():
            chosen = bags.select(usual := np.flatnonzero(is_usual))
            if solutions := solve_dependent(*common, chosen, self.has_intercept):
                total.add(usual, chosen.rows, solutions)
                wide = tall = usual[:0]
        while len(wide):
            chosen = bags.select(wide)
            if solutions := solve_wide(*common, chosen, penalty, self.has_intercept):
                total.add(wide, chosen.rows, solutions)
                break
            unsolved.append(wide[-1])  # the smaller bags may lack the rows at fault
            wide = wide[:-1]
        if len(tall):
            chosen = bags.select(tall)
            solutions, failed = solve_tall(*common, chosen, penalty, self.has_intercept)
            total.add(tall, chosen.rows, solutions, ignores_units=penalty == 0)
            unsolved += tall[failed].tolist()
        for number in unsolved:
            bag = bags.select(np.array([number]))
            total.add(np.array([number]), bag.rows, self._solve_carefully(bag, penalty))

    def _solve_carefully(self, bag: NestedBags, penalty: float) -> Solutions:
        if len(bag.group_sizes) == 0:
            return Solutions(np.zeros((self.axes.count, 1)), -np.r_[self.level], np.zeros((0, 1)))
        parts = svd_of_bag(self.axes, bag, self.has_intercept)
        return solve_general(self.axes, self._response, bag, parts, np.r_[penalty], self.level)

    def _bags(self, draw: Draw) -> NestedBags:
        """Return one bag of rows for each size in `draw`, a random sequence of groups of rows.

        Each bag holds the rows of the first groups of the sequence, so the bags are nested.
        """
        sizes = self._group_sizes[draw.groups]
        ends = np.concatenate([[0], sizes.cumsum()])
        rows = np.arange(ends[-1]) + (self._group_starts[draw.groups] - ends[:-1]).repeat(sizes)
        weights = draw.weights.repeat(sizes) * self._copies[rows]
        return NestedBags(rows, weights, sizes, ends[draw.counts])

    def _fits(self, total: "_Total") -> list[RegressionFit]:
        on_axes, intercepts = total.coefficients / total.members, total.intercepts / total.members
        fitted = on_axes.T @ self.axes.rows.T + intercepts[:, None]
        residuals = self._centred - fitted[:, self._merged]
        left_out = residuals + total.optimism[:, self._merged] / total.members
        coefficients = on_axes.T @ self.axes.directions
        intercepts = intercepts + self.level - coefficients @ self.axes.centre
        columns = coefficients, intercepts.tolist(), residuals, left_out, 1.0 - total.ignores_units
        return [RegressionFit(*parts) for parts in zip(*columns, strict=True)]


class _Total:
    """Running sums of the members' coefficients, intercepts and optimism, for several ensembles.

    A row's optimism is its residual with its group left out, less its ordinary residual.
    """

    def __init__(self, regression: Regression, ensembles: int, members: int = 0) -> None:
        self.members = members
        self.coefficients = np.zeros((regression.axes.count, ensembles))
        self.intercepts = np.zeros(ensembles)
        self.optimism = np.zeros((ensembles, len(regression.axes.scores)))
        self.ignores_units = np.ones(ensembles, dtype=bool)

    def add(
        self, ensembles: Indices, rows: Indices, solutions: Solutions, ignores_units: bool = False
    ) -> None:
        """Add one member to the sums of each of the `ensembles`, given as consecutive indices.

        `solutions` holds those members' fits, one in each column, with left-out results for the
        table's `rows`. `ignores_units` is True if rescaling the columns would not change the
        members' errors.
        """
        span = slice(ensembles[0], ensembles[-1] + 1)
        self.coefficients[:, span] += solutions.coefficients
        self.intercepts[span] += solutions.intercepts
        for total, optimism in zip(self.optimism[span], solutions.optimism.T, strict=True):
            total[rows] += optimism
        self.ignores_units[span] &= ignores_units


def _merged_rows(features: Array, groups: Indices, group_count: int) -> Indices:
    """Return a label for each row, shared by the rows of one group that have equal features.

    The labels count up from 0, group after group.
    """
    if group_count == len(groups):
        return groups
    return np.unique(groups * len(groups) + label_equal_rows(features), return_inverse=True)[1]

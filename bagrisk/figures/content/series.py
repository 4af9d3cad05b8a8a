"""The series of a panel: curves from the theory, and points from the simulation."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from bagrisk.figures.content import curves, points
from bagrisk.figures.content.chart import Series
from bagrisk.figures.content.layout import (
    Group,
    Layout,
    baseline_of,
    finite_values,
    is_finite,
    position,
)
from bagrisk.spec.panels import THEORY, LinePanel, SeriesPanel
from bagrisk.spec.settings import RESOLVED
from bagrisk.study.case import Case
from bagrisk.study.claims import solve_together
from bagrisk.study.measuring import Measurements

Spots = list[tuple[Any, Case]]  # cases, each with its position on the axis
Limits = Callable[[Case], Mapping[str, float]]


def series_of(
    layout: Layout, spec: SeriesPanel, group: Group, count: int, measured: Measurements
) -> list[Series]:
    """Return the series of a group of cases: one for each metric and each centre, mean or median.

    A theory curve has about `count` points. A user's formula may add series of its own.
    """
    # A limit is that of the median too, but the theory of a table is of the mean alone.
    covered = [case for case in group.cases if layout.shows_means or case.population.has_truth]
    covered = [case for case in covered if case.coverage.refusal is None]
    if spec.relative_to == THEORY or all(case.theory.refusal for case in covered):
        covered = []

    def limits(case: Case) -> Mapping[str, float]:
        return case.theory.metrics | {name: case.number_used(RESOLVED[name]) for name in RESOLVED}

    theory = _Curves(layout, spec, covered, count, limits)
    centers = spec.center if isinstance(spec, LinePanel) else ("mean",)
    series = []
    for metric, center in product(spec.y, centers):
        style = group.style + ((("label", center),) if len(centers) > 1 else ())
        summary = points.means if center == "mean" else points.medians
        found = summary(layout, group.cases, metric, measured)
        drawn = Series(metric, group.naming, style, points=found, center=center)
        if center == centers[0]:
            curve, marks = theory.tables(metric)
            band = points.band(layout, group.cases, metric, measured)
            drawn = replace(
                drawn, curve=curve, marks=marks, band=band, thresholds=theory.thresholds
            )
        series.append(drawn)
    for formula in _formula_series(layout, spec, group, count):
        place, own = next(pair for pair in enumerate(series) if pair[1].metric == formula.metric)
        if len(own.curve) or len(own.marks):
            series.append(formula)
        else:  # with no theory of ours beside it, the formula is the series' own curve
            series[place] = replace(own, curve=formula.curve, marks=formula.marks, source="formula")
    return series


def _formula_series(layout: Layout, spec: SeriesPanel, group: Group, count: int) -> list[Series]:
    """Return a series for each metric of the user's formula, to draw beside the built-in theory."""
    cases = [case for case in group.cases if case.settings["formula"]]
    if not cases or spec.relative_to == THEORY:
        return []

    formula = _Curves(layout, spec, cases, count, curves.formula_metrics)
    naming = tuple(dict([*group.naming, ("formula", str(cases[0].settings["formula"]))]).items())
    return [
        Series(metric, naming, group.style, *formula.tables(metric), source="formula")
        for metric in spec.y
    ]


class _Curves:
    """The theory of one group of cases in a panel: joined into a curve, or as separate marks.

    `limits` gives a case's metrics, from the built-in theory or from a user's formula.
    """

    def __init__(
        self, layout: Layout, spec: SeriesPanel, cases: list[Case], count: int, limits: Limits
    ) -> None:
        self.layout, self.spec, self.limits = layout, spec, limits
        self.baseline = cache(partial(baseline_of, spec=spec))
        joined = [case for case in cases if is_finite(case.value_used(layout.x))]
        if not (count and curves.can_move(joined, layout.x)):
            joined = []  # the theory between them is unknown, so each gets a mark of its own
        self.thresholds: tuple[float, ...] = ()
        self.line = self._dense(joined, count) if joined else []
        alone = [case for case in cases if case not in joined and limits(case).keys() & spec.y]
        self.alone = [(position(case, layout.x), case) for case in alone]
        if count and len(alone) == 1 and alone[0].value_used(layout.x) is None:
            ends = finite_values(layout.cases, layout.x)  # the setting plays no part: a level line
            self.line = [(x, alone[0]) for x in ends[:1] + ends[-1:]]

    def tables(self, metric: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the theory's values of `metric` for one series, as two tables of (x, value).

        The first has the points to join into a curve, and the second those to draw as lone marks.
        """
        curve, marks = self._table(self.line, metric), self._table(self.alone, metric)
        has_value = curve["value"].notna().to_numpy()
        if has_value.any() and not (has_value[1:] & has_value[:-1]).any():  # no line would show
            alone = curve[has_value]
            return curve[:0], pd.concat([alone, marks]) if len(marks) else alone
        return curve, marks

    def _dense(self, cases: list[Case], count: int) -> Spots:
        """Return (x, case) pairs on a grid of about `count` points between the given cases.

        The grid closes in on any interpolation threshold, which is stored in `thresholds`.
        """
        variable, first = self.layout.x, cases[0]
        own = {case.value_used(variable): case for case in cases}
        values = sorted(own)

        def along(x: float) -> Case:
            return own.get(x) or first.moved_to({variable: x})

        thresholds = curves.find_threshold(along, values[0], values[-1])
        self.thresholds = tuple(thresholds)
        if self.layout.baselines:
            thresholds += curves.find_threshold(
                lambda x: self.baseline(along(x)), values[0], values[-1]
            )
        if curves.is_costly(first):
            count = min(count, curves.COSTLY_POINTS, first.coverage.theory.slow_points)
        count = math.ceil(count * self.layout.fineness)
        grid = curves.dense_grid(values, self.layout.scale("xscale", variable), count, thresholds)
        grid = curves.on_whole_columns(first, variable, grid)
        if curves.takes_whole_numbers(cases, variable):
            grid = sorted(set(map(round, grid)))
        spots = [(x, along(x)) for x in grid]
        solve_together(case.theory for _, case in spots if not case.formula)
        return spots

    def _value(self, case: Case, metric: str) -> float:
        limits, terms = self.limits(case), self.layout.terms(case, metric)
        return sum(factor * limits.get(name, math.nan) for name, factor in terms.items())

    def _table(self, spots: Spots, metric: str) -> pd.DataFrame:
        """Return a table of x and the theory's value of `metric`, for the (x, case) pairs `spots`.

        In a panel of ratios, each value is divided by that of its baseline case. A value of NaN
        makes a gap in the line.
        """
        values = np.array([self._value(case, metric) for _, case in spots])
        if np.isnan(values).all():
            spots, values = [], values[:0]
        if self.layout.baselines:
            divisor = self.spec.divisor_of(metric)
            baselines = [self.limits(self.baseline(case)) for _, case in spots]
            values = points.divide(values, [limits.get(divisor, math.nan) for limits in baselines])
        return pd.DataFrame({"x": pd.Series([x for x, _ in spots], dtype=object), "value": values})

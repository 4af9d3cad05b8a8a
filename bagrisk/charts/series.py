"""The series of a panel: curves from the theory, and points from the simulation."""

import math
from collections.abc import Callable, Mapping
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from bagrisk.charts import curves
from bagrisk.charts.chart import Series
from bagrisk.charts.layout import Group, Layout, baseline_of, finite_values, is_finite, short_text
from bagrisk.errors import InputError
from bagrisk.montecarlo.summary import mean_and_error
from bagrisk.spec.panels import THEORY, SeriesPanel
from bagrisk.study.allowance import is_near_threshold
from bagrisk.study.case import Case
from bagrisk.study.estimates import estimate_of
from bagrisk.study.measuring import Measurements

Spots = list[tuple[Any, Case]]  # cases, each with its position on the axis
Limits = Callable[[Case], Mapping[str, float]]
POINT_COLUMNS = ["x", "value", "se", "near_threshold"]


def series_of(
    layout: Layout, spec: SeriesPanel, group: Group, count: int, measured: Measurements
) -> list[Series]:
    """One series for each metric. A curve has about `count` points."""
    covered = [case for case in group.cases if case.refusal is None]
    if spec.relative_to == THEORY or all(case.why_no_limit for case in covered):
        covered = []
    theory = _Curves(layout, spec, covered, count, lambda case: case.theory)
    series = []
    for metric in spec.y:
        points = _points(layout, spec, group.cases, metric, measured)
        lines = theory.tables(metric)
        series.append(Series(metric, group.naming, group.style, *lines, points, theory.thresholds))
    return series + _formula_series(layout, spec, group, count)


def _formula_series(layout: Layout, spec: SeriesPanel, group: Group, count: int) -> list[Series]:
    """A user's formula, as curves of its own beside ours."""
    cases = [case for case in group.cases if case.settings["formula"]]
    if not cases or spec.relative_to == THEORY:
        return []

    def limits(case: Case) -> Mapping[str, float]:
        try:
            return case.formula
        except InputError:  # between the cases, as at the threshold, it need have no value
            return {}

    formula = _Curves(layout, spec, cases, count, limits)
    naming = tuple(dict([*group.naming, ("formula", str(cases[0].settings["formula"]))]).items())
    no_points = pd.DataFrame(columns=POINT_COLUMNS)
    return [
        Series(metric, naming, group.style, *formula.tables(metric), no_points, source="formula")
        for metric in spec.y
    ]


class _Curves:
    """Where the limits of some cases are joined up, and where each stands alone."""

    def __init__(
        self, layout: Layout, spec: SeriesPanel, cases: list[Case], count: int, limits: Limits
    ) -> None:
        self.layout, self.limits = layout, limits
        self.baseline = cache(partial(baseline_of, spec=spec))
        joined = [case for case in cases if is_finite(case.value_used(layout.x))]
        if not (count and curves.can_move(joined, layout.x)):
            joined = []  # the theory between them is unknown, so each gets a mark of its own
        self.thresholds: tuple[float, ...] = ()
        self.line = self._dense(joined, count) if joined else []
        alone = [case for case in cases if case not in joined and limits(case)]
        self.alone = [(_position(case, layout.x), case) for case in alone]
        if count and len(alone) == 1 and alone[0].value_used(layout.x) is None:
            ends = finite_values(layout.cases, layout.x)  # the setting plays no part: a level line
            self.line = [(x, alone[0]) for x in ends[:1] + ends[-1:]]

    def tables(self, metric: str) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The curve, and the marks."""
        return self._table(self.line, metric), self._table(self.alone, metric)

    def _dense(self, cases: list[Case], count: int) -> Spots:
        """A grid between the cases, which closes in on the thresholds that it finds."""
        variable, first = self.layout.x, cases[0]
        own = {case.value_used(variable): case for case in cases}
        values = sorted(own)

        def along(x: float) -> Case:
            return own.get(x) or first.moved_to(variable, x)

        thresholds = curves.find_threshold(along, values[0], values[-1])
        self.thresholds = tuple(thresholds)
        if self.layout.baselines:
            thresholds += curves.find_threshold(
                lambda x: self.baseline(along(x)), values[0], values[-1]
            )
        count = min(count, curves.COSTLY_POINTS) if curves.is_costly(first) else count
        grid = curves.dense_grid(values, self.layout.scale("xscale", variable), count, thresholds)
        return [(x, along(x)) for x in grid]

    def _table(self, spots: Spots, metric: str) -> pd.DataFrame:
        """NaN is a gap in the line."""
        values = np.array([self.limits(case).get(metric, math.nan) for _, case in spots])
        if np.isnan(values).all():
            spots, values = [], values[:0]
        if self.layout.baselines:
            baselines = [self.limits(self.baseline(case)) for _, case in spots]
            values = _divide(values, [limits.get(metric, math.nan) for limits in baselines])
        return pd.DataFrame({"x": pd.Series([x for x, _ in spots], dtype=object), "value": values})


def _position(case: Case, variable: str) -> Any:
    """A number, or the text of a detached tick."""
    value = case.value_used(variable)
    if is_finite(value):
        return value
    return "none" if value is None else short_text(value)


def _points(
    layout: Layout, spec: SeriesPanel, cases: list[Case], metric: str, measured: Measurements
) -> pd.DataFrame:
    """Each case's mean or ratio of means, its standard error, and whether a threshold is near."""
    rows = []
    for case in cases:
        baseline = layout.baselines.get(case)
        both = [case] if baseline is None else [case, baseline]
        if any(math.isnan(estimate_of(one, metric, measured.get(one, {})).mean) for one in both):
            continue
        values = measured[case][metric]
        if spec.relative_to == THEORY:
            values = _divide(values, case.claimed_at_size.get(metric, math.nan))
        elif baseline is not None:
            values = _ratios(values, measured[baseline][metric])
        if np.isfinite(values).all():
            is_near = any(one.is_simulated and is_near_threshold(one) for one in both)
            rows.append((_position(case, layout.x), *mean_and_error(values), is_near))
    return pd.DataFrame(rows, columns=POINT_COLUMNS)


def _ratios(values: Any, others: Any) -> Any:
    """Values whose mean and error are those of the ratio of means, by the delta method."""
    ratio = _divide(values.mean(), others.mean())
    if not np.isfinite(ratio):
        return values * math.nan
    return ratio + _divide(values - ratio * others, others.mean())


def _divide(numerator: Any, denominator: Any) -> Any:
    """0/0 and ∞/∞ are gaps in a figure."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.divide(numerator, denominator)

"""The simulated points of a series: its means or medians, and the band of its replicates."""

import math
from typing import Any

import numpy as np
import pandas as pd

from bagrisk.figures.content.chart import BAND_COLUMNS, POINT_COLUMNS
from bagrisk.figures.content.layout import Layout, position
from bagrisk.spec.panels import THEORY, LinePanel, SeriesPanel
from bagrisk.study.case import Case
from bagrisk.study.means import estimate_of, values_given_x
from bagrisk.study.measuring import Measurements
from bagrisk.verdicts.summary import mean_and_error, median_and_error


def means(layout: Layout, cases: list[Case], metric: str, measured: Measurements) -> pd.DataFrame:
    """Return a table of each case's simulated mean of `metric`, or its ratio to a baseline.

    A row has the case's place on the x axis, the value, its standard error, and whether the case
    is near the interpolation threshold.
    """
    assert isinstance(layout.spec, SeriesPanel)
    rows, divisor = [], layout.spec.divisor_of(metric)
    shows_erratic = isinstance(layout.spec, LinePanel) and layout.spec.shows_erratic_means
    for case in cases:
        baseline = layout.baselines.get(case)
        both, terms = [case] if baseline is None else [case, baseline], layout.terms(case, metric)
        needed = [(case, name) for name in terms] + [(each, divisor) for each in both[1:]]
        estimates = [estimate_of(each, name, measured.get(each, {})) for each, name in needed]
        if any(math.isnan(estimate.mean) for estimate in estimates):
            if shows_erratic and metric in measured.get(case, {}):
                rows.append(
                    (position(case, layout.x), measured[case][metric].mean(), math.nan, True)
                )
            continue
        values = sum(factor * measured[case][name] for name, factor in terms.items())
        values = _relative(layout, case, metric, values)
        if baseline is not None:
            values = _ratios(values, measured[baseline][divisor])
        if np.isfinite(values).all():
            mean, error = mean_and_error(values)
            has_error = not any(math.isnan(estimate.error) for estimate in estimates)
            is_near = not shows_erratic and any(each.theory.is_near_threshold for each in both)
            rows.append((position(case, layout.x), mean, error if has_error else math.nan, is_near))
    return pd.DataFrame(rows, columns=POINT_COLUMNS)


def medians(layout: Layout, cases: list[Case], metric: str, measured: Measurements) -> pd.DataFrame:
    """Return a table of each case's median of `metric` over replicates, with its standard error.

    A median is a sound estimate however near the threshold is, so none is marked as too near.
    """
    spread = _given_x(layout, cases, metric, measured)
    rows = [(x, *median_and_error(values), False) for x, values in spread]
    return pd.DataFrame(rows, columns=POINT_COLUMNS)


def band(layout: Layout, cases: list[Case], metric: str, measured: Measurements) -> pd.DataFrame:
    """Return a table of each case's low and high quantiles of `metric`, if the panel has a band."""
    shares = layout.spec.band if isinstance(layout.spec, LinePanel) else None
    spread = _given_x(layout, cases if shares else [], metric, measured)
    rows = [(x, *np.quantile(values, shares or ())) for x, values in spread]
    return pd.DataFrame(rows, columns=BAND_COLUMNS)


def _given_x(
    layout: Layout, cases: list[Case], metric: str, measured: Measurements
) -> list[tuple[Any, Any]]:
    """Return, for each case, its place on the x axis and an array of its values of `metric`.

    The array has one value for each replicate, which is that of a single fit to the replicate's
    data. A case is omitted if it has no values, or any that is not finite.
    """
    spread = []
    for case in cases:
        values = _relative(
            layout, case, metric, values_given_x(case, metric, measured.get(case, {}))
        )
        if len(values) and np.isfinite(values).all():
            spread.append((position(case, layout.x), values))
    return spread


def _relative(layout: Layout, case: Case, metric: str, values: Any) -> Any:
    assert isinstance(layout.spec, SeriesPanel)
    if layout.spec.relative_to != THEORY:
        return values
    return divide(values, case.claim.at_size.get(metric, math.nan))


def _ratios(values: Any, others: Any) -> Any:
    """Linearise the ratio mean(`values`)/mean(`others`), for two arrays paired by replicate.

    Return one number for each replicate. The mean of those numbers is the ratio, and by the delta
    method their standard error is the ratio's.
    """
    ratio = divide(values.mean(), others.mean())
    if not np.isfinite(ratio):
        return values * math.nan
    return ratio + divide(values - ratio * others, others.mean())


def divide(numerator: Any, denominator: Any) -> Any:
    """Return the quotient with no warning for 0/0 or ∞/∞, whose NaN is a gap in a figure."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.divide(numerator, denominator)

"""Adding axis limits and a forecast for more rows to a panel of a table's learning curves."""

import math
from dataclasses import replace

import numpy as np
import pandas as pd

from bagrisk.figures.content.chart import Panel, Series
from bagrisk.figures.content.layout import Layout
from bagrisk.forecasting.outcomes import FARTHEST_MULTIPLE, ErrorForecast
from bagrisk.populations.splits import RANDOM_ROWS
from bagrisk.populations.table import TableData
from bagrisk.spec.panels import LearningPanel
from bagrisk.study.findings import forecast_of, is_forecast, table_of

FORECAST_POINTS = 24
HEADROOM = 1.25  # above the error of a fit that has learnt nothing
LARGEST_LINEAR_RANGE = 5


def with_learning(panel: Panel, layout: Layout, spec: LearningPanel) -> Panel:
    """Return a learning-curve panel with axis limits, the table's size, and ridge's forecast.

    The forecast continues the curve of tuned ridge beyond the table's number of rows.
    """
    table = table_of(layout.cases[0])
    continued = {group.naming for group in layout.groups() if is_forecast(group.cases[0])}
    series = [
        _continued(each, table) if each.naming in continued else each for each in panel.series
    ]
    series = [replace(each, thresholds=()) for each in series]  # a newcomer has no use for them
    if not series:
        return panel

    unfitted = {g.naming for g in layout.groups() if g.cases[0].settings["ridge"] == math.inf}
    baselines = [s.points["value"].max() for s in series if s.naming in unfitted and len(s.points)]
    low, high = _useful_range(series, table, baselines)
    scale = spec.yscale or ("log" if high > LARGEST_LINEAR_RANGE * low > 0 else "linear")
    low = low / (high / low) ** 0.05 if scale == "log" and low else low - 0.05 * (high - low)
    sizes = [case.population.n for case in layout.cases]
    end = table.rows * (FARTHEST_MULTIPLE if any(len(s.forecast) for s in series) else 1.05)
    limits = {
        "xlim": spec.xlim or (min(sizes) / 1.15, 1.15 * end),
        "ylim": spec.ylim or (low, high),
    }
    options = replace(spec, **limits)  # type: ignore[arg-type]
    return replace(panel, options=options, series=series, yscale=scale, table_rows=table.rows)


def _continued(series: Series, table: TableData) -> Series:
    """Return a test-error series with a forecast for more rows than the table has.

    A series that ends far short of the table's size gets none. The forecast starts from the
    leave-one-out error, which is more precise than the series' last point. Unless the test rows are
    random, that would be another kind of error, and so the forecast starts from the last point.
    """
    if series.metric != "test_error" or series.points.empty:
        return series
    last = series.points.loc[series.points["x"].astype(float).idxmax()]
    if last["x"] < 0.75 * table.rows or not isinstance(found := forecast_of(table), ErrorForecast):
        return series
    ratios = found.at(np.geomspace(1.02, FARTHEST_MULTIPLE, FORECAST_POINTS) * table.rows)
    columns = {"value": ratios.ratio, "low": ratios.low, "high": ratios.high}
    start = found.today.error if table.split == RANDOM_ROWS else last["value"]
    forecast = pd.DataFrame({name: np.r_[1, own] * start for name, own in columns.items()})
    return replace(series, forecast=forecast.assign(x=np.r_[table.rows, ratios.n]))


def _useful_range(
    series: list[Series], table: TableData, baselines: list[float]
) -> tuple[float, float]:
    """Return the y limits of learning curves: from their least error to above a trivial model's.

    A trivial model ignores the features, as predicting the mean does. `baselines` are its measured
    errors, which are higher when the test rows are new groups or later rows.
    """
    lows = [
        values.to_numpy(float)
        for each in series
        for values in (
            np.fmax(each.points["value"] - each.points["se"], each.points["value"] / 1.2),
            each.curve["value"],
            each.forecast["low"],
        )
    ]
    values = np.concatenate(lows)
    low = float(values[np.isfinite(values)].min(initial=np.inf))
    positive = float(np.mean(table.y.array > 0))
    trivial = {"error_rate": min(positive, 1 - positive), "log_loss": math.log(2)}
    of_mean = trivial.get(series[0].metric, table.variances[1])
    high = HEADROOM * max(of_mean, HEADROOM * low, *baselines)
    return (low, high) if low < high < math.inf else (0.0, 1.0)

"""The axes of a line panel: the positions and ticks along x, and the limits of y."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes

from bagrisk.figures.content.chart import Panel, Series
from bagrisk.figures.drawing.canvas import label_axis
from bagrisk.figures.drawing.symbols import tick_text, tick_words
from bagrisk.figures.drawing.texts import wrapped
from bagrisk.spec.own import is_param
from bagrisk.spec.panels import LinePanel
from bagrisk.spec.settings import declared


class XRange:
    """The x axis of a line panel, which gives each value of the panel's setting a position.

    Finite numbers lie on the scale. Any other value, such as `inf`, is a detached tick after them.
    """

    def __init__(self, panel: Panel) -> None:
        assert isinstance(panel.options, LinePanel)
        tables = [table for s in panel.series for table in (s.curve, s.marks, s.points, s.band)]
        xs = [x for table in tables for x in table["x"]]
        self.options, self.values = panel.options, panel.ticks
        self.name, self.numbers = panel.x, [x for x in xs if not isinstance(x, str)]
        self.is_log = panel.xscale == "log" and bool(self.numbers)
        scaled = self.scaled(self.numbers)
        self.low, self.high = float(min(scaled, default=0)), float(max(scaled, default=0))
        self.step = (self.high - self.low) / 7 or abs(self.high) / 4 or 1.0
        names = dict.fromkeys(sorted((x for x in xs if isinstance(x, str)), key="inf".__eq__))
        self.detached = {name: self.high + self.step * i for i, name in enumerate(names, 1)}

    def scaled(self, numbers: Any) -> Any:
        values = np.asarray(numbers, dtype=float)
        return np.log(values) if self.is_log else values

    def positions(self, xs: pd.Series) -> Any:
        return np.array([self._unscaled(self.detached[x]) if x in self.detached else x for x in xs])

    def in_axes(self, axes: Axes, table: pd.DataFrame) -> Any:
        """Return a table's `x` and `value` as shares of the axes, in an array (rows, 2)."""
        places = np.column_stack([self.positions(table["x"]), table["value"].to_numpy(float)])
        with np.errstate(all="ignore"):
            return (axes.transData - axes.transAxes).transform(places)

    def apply(self, axes: Axes) -> None:
        """Set the scale, limits, label and ticks of the x axis of `axes`."""
        axes.set_xscale("log" if self.is_log else "linear")
        spots = [*self.scaled(self.numbers), *self.detached.values()]
        pad = self.step / (5 if self.high > self.low else 2)
        axes.set_xlim(self._unscaled(min(spots) - pad), self._unscaled(max(spots) + 1.5 * pad))
        if self.options.xlim:
            axes.set_xlim(self.options.xlim)
        label_axis(axes.xaxis, self.name, self.options.xlabel)
        is_whole = is_param(self.name) and all(x % 1 == 0 for x in self.numbers)
        if (declared(self.name).smooth or is_whole) and not self.is_log:
            axes.xaxis.set_major_locator(ticker.MaxNLocator(8, integer=True, steps=[1, 2, 5, 10]))
        if self.detached:
            limits = axes.get_xlim()
            self._detach(axes)
            axes.set_xlim(limits)

    def shown(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return the table's rows whose x lies within the panel's `xlim`, or all if it has none."""
        low, high = self.options.xlim or (-np.inf, np.inf)
        places = self.positions(table["x"])
        return table[(low <= places) & (places <= high)]

    def _detach(self, axes: Axes) -> None:
        def on_scale(ticks: Any) -> list[float]:
            return [tick for tick in ticks if min(self.numbers) <= tick <= max(self.numbers)]

        ticks = sorted(set(self.numbers))
        if len(ticks) > 1:
            ticks = on_scale(axes.get_xticks())
            axes.set_xticks(on_scale(axes.get_xticks(minor=True)), minor=True)
        else:
            axes.minorticks_off()
        if ticks:
            axes.axvline(self._unscaled(self.high + self.step / 2), color="0.8", linewidth=0.8)
        width = max(12, 48 / len(self.detached))
        names = (tick_words(self.name, self.values[x]) for x in self.detached)
        labels = [*map(tick_text, ticks), *(wrapped(name, width) for name in names)]
        axes.set_xticks([*ticks, *map(self._unscaled, self.detached.values())], labels)

    def _unscaled(self, position: float) -> float:
        return float(np.exp(position)) if self.is_log else position


def y_limits(panel: Panel, x_range: XRange) -> tuple[float, float]:
    """Return the limits of a line panel's y axis: its own `ylim`, or else limits that fit it.

    Those leave room for every curve and every filled marker, but not for the tip of a spike.
    """
    if x_range.options.ylim:
        return x_range.options.ylim
    is_log = panel.yscale == "log"
    values = np.concatenate([_must_show(series, x_range, is_log) for series in panel.series])
    values = np.append(values, x_range.options.hline)
    if panel.relative_to is not None:
        values = np.append(values, 1.0)
    if x_range.options.stack:
        values = np.append(values, 0.0)
    simulated = np.concatenate(
        [x_range.shown(series.points)["value"].to_numpy(float) for series in panel.series]
    )
    if np.isfinite(values).any():  # hollow markers are shown too, where that costs little
        simulated = simulated[simulated < 1.5 * values[np.isfinite(values)].max()]
    values = np.r_[values, simulated]
    values = values[np.isfinite(values) & ((values > 0) | (not is_log))]
    low, high = (values.min(), values.max()) if len(values) else (float(is_log), 1.0)
    if is_log:
        low = max(low, high * 1e-16)
        margin = max((high / low) ** 0.05, 1.1)
        return low / margin, high * margin
    low = 0.0 if 0 < low < high / 2 else low
    margin = 0.05 * (high - low if high - low > 1e-9 * abs(high) else abs(high) or 1.0)
    return low - (margin if low else margin / 3), high + margin


def _must_show(series: Series, x_range: XRange, is_log: bool) -> Any:
    """Return the y values of a series that the axis must include, with any spike cut short."""
    line, marks, points, band = map(
        x_range.shown, (series.curve, series.marks, series.points, series.band)
    )
    filled = points[~points["near_threshold"].astype(bool)]
    means, errors = (filled[name].to_numpy(float) for name in ("value", "se"))
    curve = line["value"].to_numpy(float)
    finite = np.isfinite(curve)
    if finite.sum() > 2 and (series.thresholds or not finite.all()):
        # Each point counts for its stretch of the axis: the grid is denser near a spike.
        stretch = np.gradient(x_range.scaled(line["x"]))[finite]
        share = 0.98 if is_log else 0.9
        usual = np.quantile(curve[finite], share, weights=stretch, method="inverted_cdf")
        if curve.max() > 4 * usual > 0 or not finite.all():
            curve = np.minimum(curve[finite], 1.6 * usual)
    lows = np.where(means > 0, np.maximum(means - errors, means / 2), means - errors)
    edges = band[["low", "high"]].to_numpy(float).ravel()
    return np.r_[curve, marks["value"].to_numpy(float), means, lows, means + errors, edges]

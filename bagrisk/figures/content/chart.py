"""What a figure shows, as numbers and names. `build` fills it in, and `drawing` draws it."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import pandas as pd

from bagrisk.core.arrays import Array
from bagrisk.spec.figure import FigureSpec
from bagrisk.spec.panels import LinePanel, PanelSpec
from bagrisk.spec.settings import SETTINGS
from bagrisk.spec.values import yaml_line

Naming = tuple[tuple[str, Any], ...]  # settings by name, with their values
POINT_COLUMNS, BAND_COLUMNS = ["x", "value", "se", "near_threshold"], ["x", "low", "high"]
COLUMNS = ["panel", "metric", "series", "source", "x_name", "x", "y_name", "y", "value", "se"]


def short_text(value: Any) -> str:
    """Return a setting's value as one line of YAML, with numbers to 12 significant digits.

    A value that equals the default of `theta`, 0.6321..., is cut to 4 digits.
    """
    return yaml_line(value, ".4g" if value == SETTINGS["theta"].default else ".12g")


def name_of(naming: Naming) -> str:
    """Return the settings that tell a series apart, as plain text."""
    pairs = [(key, short_text(value)) for key, value in naming]
    return "; ".join(text if key == "label" else f"{key} = {text}" for key, text in pairs)


def _empty(*columns: str) -> Callable[[], pd.DataFrame]:
    return lambda: pd.DataFrame(columns=list(columns))


@dataclass(frozen=True, eq=False)
class Series:
    """The data of one series in a panel: one metric of a group of cases, along the x axis.

    Each table has a column `x`. An `x` that is not a finite number gets a tick of its own.

    Attributes
    ----------
    curve, marks : the theory, where it is joined into a line and where it stands alone.
    points : the simulation, with its standard errors.
    band : two quantiles of the simulation's replicates.
    forecast : the continuation of the points beyond the size of a user's table.
    """

    metric: str
    naming: Naming  # what its colour stands for
    style: Naming  # what its dashes and markers stand for
    curve: pd.DataFrame = field(default_factory=_empty("x", "value"))
    marks: pd.DataFrame = field(default_factory=_empty("x", "value"))
    points: pd.DataFrame = field(default_factory=_empty(*POINT_COLUMNS))
    band: pd.DataFrame = field(default_factory=_empty(*BAND_COLUMNS))
    forecast: pd.DataFrame = field(default_factory=_empty(*BAND_COLUMNS, "value"))
    center: str = "mean"  # what the points are; or `median`, or a user's own `points`
    thresholds: tuple[float, ...] = ()
    source: str = "theory"  # of the curve and the marks; or a user's `formula`

    @property
    def is_empty(self) -> bool:
        return self.curve.empty and self.marks.empty and self.points.empty and self.band.empty

    @property
    def name(self) -> str:
        return name_of(self.naming + self.style)


class Surface(NamedTuple):
    """A heat map's values on a rectangular grid: `values[j, i]` is at (`x[i]`, `y[j]`)."""

    x: Array
    y: Array
    values: Array


@dataclass(frozen=True, eq=False)
class Panel:
    """The numbers and names that one panel of a figure shows.

    A panel of kind `line` or `table` has `series`. One of kind `heatmap` or `profile` has `cells`,
    a table with the columns x, y and value.
    """

    options: PanelSpec
    naming: Naming  # what sets it apart from the other panels
    x: str
    y: str = ""  # of cells
    xscale: str = "linear"
    yscale: str = "linear"
    relative_to: Naming | None = None  # empty for the theory
    series: list[Series] = field(default_factory=list)
    cells: pd.DataFrame = field(default_factory=pd.DataFrame)
    least: pd.DataFrame = field(default_factory=_empty("x", "y", "value"))  # the lowest cells
    surface: Surface | None = None  # a heat map's cells, on a finer grid
    color: str = ""
    note: str = ""
    ticks: dict[Any, Any] = field(default_factory=dict)  # the setting's value at each x
    table_rows: int = 0  # where it shows a table's learning curves

    @property
    def kind(self) -> str:
        return "line" if isinstance(self.options, LinePanel) else self.options.kind

    @property
    def is_empty(self) -> bool:
        return not self.series and (self.cells.empty or self.cells["value"].isna().all())

    @property
    def has_no_ratio(self) -> bool:
        """Whether the panel is meant to show ratios, but not one of them is finite."""
        tables = (table for each in self.series for table in (each.curve, each.marks, each.points))
        has_value = any((table["value"].astype(float).abs() < math.inf).any() for table in tables)
        return self.relative_to is not None and not has_value

    @cached_property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys(series.metric for series in self.series))


@dataclass(frozen=True)
class Chart:
    """The content of a whole figure: its title, its panels, and the settings that they share."""

    title: str | None
    naming: Naming  # what all its cases share
    panels: list[Panel]
    options: FigureSpec

    def table(self) -> pd.DataFrame:
        """Return a table with a row for every number that the figure shows."""
        parts = []
        for number, panel in enumerate(self.panels, 1):
            shared = {"panel": number, "x_name": panel.x}
            cells = shared | {"y_name": panel.y, "metric": panel.color}
            source = "theory" if panel.kind == "heatmap" else "profile"
            parts.append(panel.cells.assign(**cells, source=source))
            parts.append(panel.least.assign(**cells, source="least"))
            for series in panel.series:
                ratio = "" if panel.relative_to is None else "_ratio"
                named = shared | {"metric": series.metric + ratio, "series": series.name}
                tables = [
                    (series.source, series.curve),
                    (series.source, series.marks),
                    ("simulation" if series.center == "mean" else series.center, series.points),
                    ("band_low", series.band.rename(columns={"low": "value"})),
                    ("band_high", series.band.rename(columns={"high": "value"})),
                    ("forecast", series.forecast),
                    ("forecast_low", series.forecast.assign(value=series.forecast["low"])),
                    ("forecast_high", series.forecast.assign(value=series.forecast["high"])),
                    ("threshold", pd.DataFrame({"x": series.thresholds})),
                ]
                parts += [
                    table.assign(**named, source=name) for name, table in tables if len(table)
                ]
        rows = [row for part in parts for row in part.to_dict("records")]
        return pd.DataFrame(rows, columns=[*COLUMNS, "near_threshold"])

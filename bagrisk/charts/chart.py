"""What a figure shows, as numbers and names. `build` fills it in, and the report draws it."""

from dataclasses import dataclass, field
from functools import cached_property

import pandas as pd

from bagrisk.spec.panels import PanelSpec

# Settings by name, with their values as short text.
Naming = tuple[tuple[str, str], ...]
COLUMNS = ["panel", "metric", "series", "source", "x_name", "x", "y_name", "y", "value", "se"]


@dataclass(frozen=True, eq=False)
class Series:
    """One metric of some cases. Each table has the columns `x` and `value`.

    An `x` that is not a finite number is a tick of its own.
    """

    metric: str
    naming: Naming  # what its colour stands for
    style: Naming  # what its dashes and markers stand for
    curve: pd.DataFrame  # the theory, to be joined up
    marks: pd.DataFrame  # the theory where it is not joined up
    points: pd.DataFrame  # the simulation, also with `se` and `near_threshold`
    thresholds: tuple[float, ...] = ()
    source: str = "theory"  # of the curve and the marks; or a user's `formula`

    @property
    def name(self) -> str:
        pairs = self.naming + self.style
        return "; ".join(text if key == "label" else f"{key} = {text}" for key, text in pairs)


@dataclass(frozen=True, eq=False)
class Panel:
    """A `line` or a `table` has series; a `heatmap` or a `profile` has cells (x, y, value)."""

    options: PanelSpec
    naming: Naming  # what sets it apart from the other panels
    x: str
    y: str = ""  # of cells
    xscale: str = "linear"
    yscale: str = "linear"
    relative_to: Naming | None = None  # empty for the theory
    series: list[Series] = field(default_factory=list)
    cells: pd.DataFrame = field(default_factory=pd.DataFrame)
    color: str = ""
    note: str = ""

    @property
    def kind(self) -> str:
        return self.options.kind

    @property
    def is_empty(self) -> bool:
        return not self.series and (self.cells.empty or self.cells["value"].isna().all())

    @cached_property
    def metrics(self) -> list[str]:
        return list(dict.fromkeys(series.metric for series in self.series))


@dataclass(frozen=True)
class Chart:
    title: str | None
    naming: Naming  # what all its cases share
    panels: list[Panel]

    def table(self) -> pd.DataFrame:
        """Every number that the figure shows."""
        parts = []
        for number, panel in enumerate(self.panels, 1):
            shared = {"panel": number, "x_name": panel.x}
            if len(panel.cells):
                source = "theory" if panel.kind == "heatmap" else "profile"
                parts.append(
                    panel.cells.assign(**shared, y_name=panel.y, metric=panel.color, source=source)
                )
            for series in panel.series:
                ratio = "" if panel.relative_to is None else "_ratio"
                named = shared | {"metric": series.metric + ratio, "series": series.name}
                thresholds = pd.DataFrame({"x": series.thresholds})
                sources = (series.source, series.source, "simulation", "threshold")
                tables = (series.curve, series.marks, series.points, thresholds)
                parts += [t.assign(**named, source=s) for s, t in zip(sources, tables, strict=True)]
        rows = [row for part in parts for row in part.to_dict("records")]
        return pd.DataFrame(rows, columns=[*COLUMNS, "near_threshold"])

"""Building a `Chart`, which holds all the numbers of a figure, panel by panel."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from bagrisk.execution import machine
from bagrisk.figures.content import curves
from bagrisk.figures.content.chart import Chart, Naming, Panel, Series
from bagrisk.figures.content.heatmaps import with_heatmap
from bagrisk.figures.content.layout import Layout, layout_of, naming, position, profile_of
from bagrisk.figures.content.learning import with_learning
from bagrisk.figures.content.series import series_of
from bagrisk.metrics import SECONDS, SHARE_OF_MEMBERS, traits_of
from bagrisk.spec.panels import (
    ALL_SOURCES,
    HeatmapPanel,
    LearningPanel,
    LinePanel,
    ProfilePanel,
    SeriesPanel,
)
from bagrisk.spec.settings import SETTINGS
from bagrisk.study.measuring import Measurements
from bagrisk.study.result_tables import ALWAYS_NAMED, varying
from bagrisk.study.study import Study

POINTS_PER_PANEL = 6000


def make_chart(study: Study, layouts: Sequence[Layout], measured: Measurements) -> Chart:
    """Return the numbers and names that a study's figure shows, with a panel for each layout.

    Empty panels are left out, as are panels that need a simulation when nothing was `measured`.
    """
    differing = varying(study.cases)
    shown = [layout for layout in layouts if measured or layout.shows_means]
    panels = [_panel(layout, differing, measured) for layout in shown]
    panels = [panel for panel in panels if not panel.is_empty]
    if not panels:
        panels = [_panel(layout_of(LinePanel(), study.cases), differing, measured)]
    first, varied = study.cases[0], _settings_of(differing)
    shared = []
    for name, setting in SETTINGS.items():
        is_worth_naming = name in ALWAYS_NAMED or first.settings[name] != setting.default
        if name in ("reps", "seed"):
            is_worth_naming = bool(measured) and (is_worth_naming or name == "reps")
        if is_worth_naming and name not in varied and name != "formula":  # its legend names that
            shared.append(name)
    return Chart(study.spec.title, naming(first, shared), panels, study.spec.figure)


def _settings_of(variables: Sequence[str]) -> set[str]:
    """Return the settings that the variables belong to, as `covariance` for `covariance.ar1`."""
    return {variable.partition(".")[0] for variable in variables}


def _panel(layout: Layout, differing: list[str], measured: Measurements) -> Panel:
    spec, inside = layout.spec, _settings_of(varying(layout.cases))
    fixed = [name for name in differing if not _settings_of([name]) & inside]
    panel = Panel(spec, naming(layout.cases[0], fixed), layout.x)
    panel = replace(panel, xscale=layout.scale("xscale", layout.x))
    if isinstance(spec, HeatmapPanel):
        return with_heatmap(panel, layout, spec)
    if isinstance(spec, ProfilePanel):
        return _profile(panel, layout, spec)
    assert isinstance(spec, SeriesPanel)
    panel = _with_series(panel, layout, spec, measured)
    return with_learning(panel, layout, spec) if isinstance(spec, LearningPanel) else panel


def _with_series(panel: Panel, layout: Layout, spec: SeriesPanel, measured: Measurements) -> Panel:
    groups, points, yscale = layout.groups(), 0, "linear"
    if isinstance(spec, LinePanel):
        points, yscale = min(curves.POINTS, POINTS_PER_PANEL // len(groups)), spec.yscale or yscale
    series = [each for group in groups for each in series_of(layout, spec, group, points, measured)]
    series += [
        Series(spec.y[0], (("label", label),), (), points=table, center="points")
        for label, table in layout.own_points
    ]
    relative_to: Naming | None = None if spec.relative_to is None else ()
    if isinstance(spec.relative_to, dict):
        other = spec.relative_to.get("metric")
        words = (("label", f"the {traits_of(other).words or other}"),) if other else ()
        relative_to = words + tuple(spec.baseline_changes.items())
    if isinstance(spec, LinePanel) and spec.stack == (ALL_SOURCES,):
        series = [
            replace(each, metric=SHARE_OF_MEMBERS) if each.metric == spec.stacked[-1] else each
            for each in series
        ]
    return replace(
        panel,
        yscale=yscale,
        relative_to=relative_to,
        series=[each for each in series if not each.is_empty],
        ticks={position(case, layout.x): case.value_used(layout.x) for case in layout.cases},
        note=machine.description() if SECONDS in spec.y else "",
    )


def _profile(panel: Panel, layout: Layout, spec: ProfilePanel) -> Panel:
    profile = profile_of(layout.cases[0])
    assert profile is not None
    images = profile.pattern.array.reshape(-1, *spec.shape)
    classes, rows, columns = np.indices(images.shape).reshape(3, -1)
    cells = pd.DataFrame({"series": classes, "x": columns, "y": rows, "value": images.ravel()})
    return replace(panel, x="column", y="row", color="variance", cells=cells)

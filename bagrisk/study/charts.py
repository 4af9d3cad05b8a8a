"""The numbers of a figure: curves from the theory, and points from the simulation."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd

from bagrisk.chart import Chart, Naming, Panel, Series
from bagrisk.execution import machine
from bagrisk.montecarlo.summary import mean_and_error
from bagrisk.study import curves
from bagrisk.study.allowance import is_near_threshold
from bagrisk.study.estimates import estimate_of
from bagrisk.study.layout import (
    Group,
    Layout,
    baseline_of,
    default_layout,
    finite_values,
    is_finite,
    naming,
    scale_of,
    short_text,
)
from bagrisk.study.panels import THEORY
from bagrisk.study.resolved import Resolved
from bagrisk.study.runner import Measurements
from bagrisk.study.settings import SECONDS, SETTINGS
from bagrisk.study.study import Study
from bagrisk.study.tables import varying

POINTS_PER_PANEL = 6000
HEATMAP_SIDE = 61
ALWAYS_NAMED = ("n", "r", "sigma", "sampling", "theta", "bags", "activation")


def make_chart(study: Study, layouts: Sequence[Layout], measured: Measurements) -> Chart:
    """The figure. Panels that have nothing to show without a simulation are left out."""
    differing = varying(study.cases)
    panels = [_panel(layout, differing, measured) for layout in layouts]
    panels = [
        panel for panel in panels if panel.series or panel.cells.get("value", pd.Series()).count()
    ]
    if not panels:
        layout = default_layout(study.cases)
        layout = replace(layout, spec=replace(layout.spec, kind="line", y=("risk",)))
        panels = [_panel(layout, differing, measured)]
    first = study.cases[0]
    shared = [
        name
        for name, setting in SETTINGS.items()
        if not any(variable.partition(".")[0] == name for variable in differing)
        and (name in ALWAYS_NAMED or first.settings[name] != setting.default or name == "reps")
        and (measured or name not in ("reps", "seed"))
    ]
    return Chart(study.spec.title, naming(first, shared), panels)


def _panel(layout: Layout, differing: list[str], measured: Measurements) -> Panel:
    spec, first = layout.spec, layout.cases[0]
    inside = {variable.partition(".")[0] for variable in varying(layout.cases)}
    fixed = [name for name in differing if name.partition(".")[0] not in inside]
    panel = Panel(spec.kind, spec.title, naming(first, fixed), layout.x, spec.y[0], layout.xscale)
    if spec.kind == "heatmap":
        return _heatmap(panel, layout)
    if spec.kind == "profile":
        return _profile(panel, layout)
    groups = layout.groups()
    count = min(curves.POINTS, POINTS_PER_PANEL // len(groups)) if spec.kind == "line" else 0
    series = [one for group in groups for one in _series(layout, group, count, measured)]
    relative_to: Naming | None = None if spec.relative_to is None else ()
    if isinstance(spec.relative_to, dict):
        relative_to = tuple((k, short_text(v)) for k, v in spec.relative_to.items())
    return replace(
        panel,
        yscale=spec.yscale or "linear",
        ylim=spec.ylim,
        relative_to=relative_to,
        series=[one for one in series if len(one.curve) + len(one.marks) + len(one.points)],
        note=machine.description() if SECONDS in spec.y else "",
    )


def _series(layout: Layout, group: Group, count: int, measured: Measurements) -> list[Series]:
    """One series for each metric."""
    with_theory = [] if layout.spec.relative_to == THEORY else group.cases
    with_theory = [case for case in with_theory if case.has_theory]
    if all(case.why_theory_fails for case in with_theory):
        with_theory = []
    joined = [case for case in with_theory if is_finite(case.used(layout.x))]
    if not (count and curves.can_move(joined, layout.x)):
        joined = []  # the theory between them is unknown, so each gets a mark of its own
    spots, thresholds = _curve_spots(layout, joined, count)
    alone = [(_position(case, layout.x), case) for case in with_theory if case not in joined]
    alone = [(x, case) for x, case in alone if not case.why_theory_fails]
    if count and len(alone) == 1 and alone[0][1].used(layout.x) is None:
        ends = finite_values(layout.cases, layout.x)  # the setting plays no part: a level line
        spots = [(x, alone[0][1]) for x in ends[:1] + ends[-1:]]
    baseline = cache(partial(baseline_of, spec=layout.spec))

    def limits(at: list[tuple[Any, Resolved]], metric: str) -> pd.DataFrame:
        rows = at if any(metric in case.theory for _, case in at) else []
        values = np.array([case.theory.get(metric, math.nan) for _, case in rows])  # NaN is a gap
        if layout.baselines:
            values = _divide(values, [baseline(c).theory.get(metric, math.nan) for _, c in rows])
        return pd.DataFrame({"x": pd.Series([x for x, _ in rows], dtype=object), "value": values})

    def points(metric: str) -> pd.DataFrame:
        cases = [case for case in group.cases if metric in measured.get(case, ())]
        rows = [(_position(c, layout.x), *_point(layout, c, metric, measured)) for c in cases]
        rows = [row for row in rows if not math.isnan(row[1])]
        return pd.DataFrame(rows, columns=["x", "value", "se", "near_threshold"])

    return [
        Series(
            m, group.naming, group.style, limits(spots, m), limits(alone, m), points(m), thresholds
        )
        for m in layout.spec.y
    ]


def _curve_spots(
    layout: Layout, cases: list[Resolved], count: int
) -> tuple[list[tuple[float, Resolved]], tuple[float, ...]]:
    """The positions and cases that a curve joins, and its threshold."""
    if not cases:
        return [], ()
    own = {case.used(layout.x): case for case in cases}
    values, first = sorted(own), cases[0]

    def along(x: float) -> Resolved:
        return own.get(x) or first.moved(layout.x, x)

    ends = values[0], values[-1]
    thresholds = curves.find_threshold(along, *ends)
    of_baseline = []
    if layout.baselines:
        of_baseline = curves.find_threshold(lambda x: baseline_of(along(x), layout.spec), *ends)
    count = min(count, curves.COSTLY_POINTS) if curves.is_costly(first) else count
    grid = curves.dense_grid(values, layout.xscale, count, thresholds + of_baseline)
    return [(x, along(x)) for x in grid], tuple(thresholds)


def _position(case: Resolved, variable: str) -> Any:
    value = case.used(variable)
    return value if is_finite(value) else "none" if value is None else short_text(value)


def _point(
    layout: Layout, case: Resolved, metric: str, measured: Measurements
) -> tuple[float, float, bool]:
    """The mean or the ratio of means, its standard error, and whether a threshold is too near."""
    values, baseline = measured[case][metric], layout.baselines.get(case)
    both = [case] if baseline is None else [case, baseline]
    near = any(one.is_simulated and is_near_threshold(one) for one in both)
    if any(estimate_of(one, metric, measured[one]).reason for one in both):
        return math.nan, math.nan, near
    if layout.spec.relative_to == THEORY:
        values = _divide(values, case.theory_at_size.get(metric, math.nan))
    elif baseline is not None:
        # The two share their draws, so the delta method is applied to the pairs.
        others = measured[baseline].get(metric, values * math.nan)
        ratio = _divide(values.mean(), others.mean())
        values = (
            ratio + _divide(values - ratio * others, others.mean())
            if np.isfinite(ratio)
            else values * math.nan
        )
    return (
        (*mean_and_error(values), near) if np.isfinite(values).all() else (math.nan, math.nan, near)
    )


def _divide(numerator: Any, denominator: Any) -> Any:
    """0/0 and ∞/∞ are gaps in a figure."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.divide(numerator, denominator)


def _heatmap(panel: Panel, layout: Layout) -> Panel:
    first, metric = layout.cases[0], layout.spec.color
    side = 15 if curves.is_costly(first) else HEATMAP_SIDE
    yscale = scale_of(layout.spec, "yscale", finite_values(layout.cases, panel.y))

    def axis(variable: str, scale: str) -> list[float]:
        values = finite_values(layout.cases, variable)
        return curves.spaced(values, scale, side) if curves.is_smooth(variable) else values

    rows = [
        (x, y, first.moved(panel.x, x).moved(panel.y, y).theory.get(metric, math.nan))
        for x in axis(panel.x, panel.xscale)
        for y in axis(panel.y, yscale)
    ]
    return replace(
        panel, yscale=yscale, color=metric, cells=pd.DataFrame(rows, columns=["x", "y", "value"])
    )


def _profile(panel: Panel, layout: Layout) -> Panel:
    profile = layout.cases[0].population.profile
    assert profile is not None
    images = profile.pattern.array.reshape(-1, *layout.spec.shape)
    classes, rows, columns = np.indices(images.shape).reshape(3, -1)
    cells = pd.DataFrame({"series": classes, "x": columns, "y": rows, "value": images.ravel()})
    return replace(panel, x="column", y="row", color="variance", cells=cells)

"""Planning a figure: which cases each panel shows, and how they fall into series."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bagrisk.core.errors import SettingError
from bagrisk.figures.content.chart import Naming, short_text
from bagrisk.metrics import SECONDS
from bagrisk.populations.profiles import Profile
from bagrisk.populations.table import Table
from bagrisk.spec.panels import (
    ALL_SOURCES,
    THEORY,
    HeatmapPanel,
    LearningPanel,
    LinePanel,
    PanelSpec,
    ProfilePanel,
    SeriesPanel,
    TablePanel,
)
from bagrisk.spec.settings import RESOLVED
from bagrisk.spec.values import Fields, lookup
from bagrisk.study.case import Case
from bagrisk.study.inputs import Inputs
from bagrisk.study.result_tables import varying
from bagrisk.study.study import Study


@dataclass(frozen=True)
class Group:
    """The cases that are drawn as one series of a panel, and the settings that set them apart.

    `naming` has the (setting, value) pairs that the colour shows, and `style` those that the dashes
    and the marker show.
    """

    naming: Naming
    style: Naming
    cases: list[Case]


@dataclass(frozen=True)
class Layout:
    """The plan of one panel: its spec and the cases that it shows, before any is measured.

    A panel of series also has the setting on its `x` axis, and for ratios the baseline case that
    each case is divided by.
    """

    spec: PanelSpec
    cases: list[Case]
    x: str = ""
    baselines: dict[Case, Case] = field(default_factory=dict)
    fineness: float = 1.0  # the share of the usual points at which the theory is evaluated
    own_points: Sequence[tuple[str, pd.DataFrame]] = ()  # a user's measurements, with their labels

    @property
    def shows_means(self) -> bool:
        """Whether the panel shows means. It is false only for a line panel of medians alone.

        The theory gives means, while medians need a simulation.
        """
        return not isinstance(self.spec, LinePanel) or "mean" in self.spec.center

    def terms(self, case: Case, metric: str) -> dict[str, float]:
        """Return the metrics, each with a factor, whose weighted sum is drawn for `metric`.

        Usually that is `metric` alone. In a stacked panel the sum is the top of the metric's area.
        The variance over the members counts 1/B in the risk of an ensemble of B members.
        """
        if not isinstance(self.spec, LinePanel) or not (stacked := self.spec.stacked):
            return {metric: 1.0}
        terms = dict.fromkeys(stacked[: stacked.index(metric) + 1], 1.0)
        if self.spec.stack == (ALL_SOURCES,) and metric == stacked[-1]:
            terms[metric] = 1 / case.settings["bags"]
        return {name: factor for name, factor in terms.items() if factor}

    def groups(self) -> list[Group]:
        """Return the panel's cases, divided into one group for each series that is drawn.

        Cases with the same `label` in the spec form one series. If they have no label, or two of
        them would fall at the same x, they are split by the other settings that vary.
        """
        style = [self.spec.style] if isinstance(self.spec, LinePanel) and self.spec.style else []
        groups = []
        for label, cases in _partition(self.cases, lambda case: case.spec.label).items():
            named: Naming = () if label is None else (("label", label),)
            spots = {(naming(case, style), case.value_used(self.x)) for case in cases}
            others = [name for name in varying(cases) if name not in (self.x, *style)]
            others = others if label is None or len(spots) < len(cases) else []
            for members in _partition(cases, partial(naming, variables=others + style)).values():
                first = members[0]
                groups.append(Group(named + naming(first, others), naming(first, style), members))
        return groups

    @cached_property
    def _finite_values(self) -> Callable[[str], list[float]]:
        """A function that gives a setting's finite values. Each series asks for them again."""
        return cache(partial(finite_values, self.cases))

    def scale(self, axis: str, variable: str) -> str:
        """Return `linear` or `log` for the axis that shows the setting `variable`.

        `axis` is `xscale` or `yscale`. The scale is the one that the spec asks for, or else the one
        that spreads the values more evenly.
        """
        asked, values = getattr(self.spec, axis, None), self._finite_values(variable)
        if asked == "log" and values and values[0] <= 0:
            problem = f"{axis}: log cannot show the value {values[0]:g}; use linear"
            raise self.spec.place.error(problem)
        limits = getattr(self.spec, axis.replace("scale", "lim"), None)
        if not asked and limits and limits[0] <= 0:
            return "linear"
        if asked or len(values) < 2 or values[0] <= 0 or values[-1] < 8 * values[0]:
            return asked or "linear"
        linear, log = (np.diff(v).max() / np.ptp(v) for v in (values, np.log(values)))
        return "log" if log <= linear else "linear"


def plan_layouts(study: Study, tell: Callable[[str], None]) -> list[Layout]:
    """Return a checked layout for each panel of the study, or one default layout if none is left.

    An empty panel is an error, unless command-line flags changed the spec. It is then dropped, with
    a note to `tell`.
    """
    layouts = []
    for number, spec in enumerate(study.spec.panels, 1):
        cases = [case for case in study.cases if case.spec.matches(spec.where or {})]
        spec = spec.showing((cases or study.cases)[0].main_metric)
        cases = [case for case in cases if _can_show(spec, case)]
        if problem := _why_empty(spec, cases):
            if not study.spec.flags:
                raise spec.place.error(f"this panel is empty: {problem}")
            tell(f"Panel {number} is dropped: with these flags {problem}.")
        else:
            layouts.append(layout_of(spec, cases))
    if layouts:
        return layouts
    is_timing = all(case.spec.timed for case in study.cases)
    return [layout_of(TablePanel(y=(SECONDS,)) if is_timing else LinePanel(), study.cases)]


def cases_to_measure(study: Study, layouts: Sequence[Layout]) -> list[Case]:
    """Return the cases to measure: the study's own, and the baselines that panels divide by."""
    baselines = [case for layout in layouts for case in layout.baselines.values()]
    return study.measured + [case for case in baselines if case.spec.simulate]


def cases_given_x(layouts: Sequence[Layout]) -> set[Case]:
    """Return the simulated cases for which a panel shows a median or a band of quantiles.

    Such a case needs the metric of a single fit in each replicate, and not only a mean.
    """
    spread = [
        layout
        for layout in layouts
        if isinstance(layout.spec, LinePanel) and layout.spec.needs_replicates
    ]
    return {case for layout in spread for case in layout.cases if case.spec.is_simulated}


def _axis_of(spec: SeriesPanel, cases: list[Case]) -> str:
    """Return the setting on a panel's x axis: the spec's `x`, or the one with the most values."""

    def most_values(name: str) -> tuple[int, int, bool]:
        values = {lookup(case.settings, name) for case in cases} - {None}
        return len(values), sum(map(is_finite, values)), name == "gamma"

    return spec.x or max(varying(cases) or ["gamma"], key=most_values)


def layout_of(spec: PanelSpec, cases: list[Case]) -> Layout:
    """Return the layout of one panel: its cases, x axis, baselines, and the user's own points."""
    spec = spec.showing(cases[0].main_metric)
    layout = Layout(spec, cases)
    if isinstance(spec, HeatmapPanel):
        layout = Layout(spec, cases, spec.x)
        layout.scale("yscale", spec.y)  # this refuses a scale that cannot be drawn
    elif isinstance(spec, SeriesPanel):
        x = _axis_of(spec, cases)
        has_baselines = isinstance(spec.relative_to, dict)
        layout = Layout(spec, cases, x, {c: baseline_of(c, spec) for c in cases if has_baselines})
    xscale = layout.scale("xscale", layout.x)
    if isinstance(spec, LinePanel):
        own = [_read_points(source, spec, xscale, cases[0].inputs) for source in spec.points]
        layout = replace(layout, own_points=own)
    return layout


def naming(case: Case, variables: Sequence[str]) -> Naming:
    """Return the (name, value) pairs of a case's `variables`, without those that have no value."""
    values = ((name, lookup(case.settings, name)) for name in variables)
    return tuple((name, value) for name, value in values if value is not None)


def position(case: Case, variable: str) -> Any:
    """Return a case's place on the axis of `variable`: a finite number, or else a tick's text."""
    value = case.value_used(variable)
    if is_finite(value):
        return value
    return "none" if value is None else short_text(value)


def finite_values(cases: Sequence[Case], variable: str) -> list[float]:
    return sorted({value for case in cases if is_finite(value := case.value_used(variable))})


def profile_of(case: Case) -> Profile | None:
    return case.inputs.get("profile", case.settings["profile"])


def is_finite(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)


def baseline_of(case: Case, spec: SeriesPanel) -> Case:
    """Return the baseline case by whose metrics a panel of ratios divides those of `case`.

    The baseline is `case` with its settings changed as the panel's option `relative_to` says.
    """
    places = dict.fromkeys(spec.baseline_changes, spec.place.inside("relative_to"))
    changed = case.spec.with_changes(spec.baseline_changes)
    baseline = Case(replace(changed, places={**changed.places, **places}), case.inputs)
    if lacking := {*map(spec.divisor_of, {*spec.y} & _metrics(case))} - _metrics(baseline):
        raise spec.place.error(f"the case in relative_to has no {min(lacking)}")
    return baseline


def _metrics(case: Case) -> set[str]:
    return {*case.theory.names, *case.formula_metrics, *case.simulation.metrics, *RESOLVED}


def _can_show(spec: PanelSpec, case: Case) -> bool:
    if isinstance(spec, HeatmapPanel):
        on_axes = all(is_finite(lookup(case.settings, name)) for name in (spec.x, spec.y))
        return on_axes and spec.color in (*case.theory.names, *case.formula_metrics)
    if isinstance(spec, LearningPanel) and not isinstance(case.population, Table):
        return False
    if not isinstance(spec, SeriesPanel):
        return profile_of(case) is not None
    if spec.relative_to == THEORY:
        return bool(
            {*spec.y} & {*case.theory.names, *case.formula_metrics} & {*case.simulation.metrics}
        )
    return bool({*spec.y} & _metrics(case))


def _why_empty(spec: PanelSpec, cases: list[Case]) -> str | None:
    if isinstance(spec, ProfilePanel):
        return _why_no_profile(spec, cases)
    if isinstance(spec, HeatmapPanel):
        if not cases:
            return f"no case matches its where and has a theory of {spec.color}"
        if set(varying(cases)) != {spec.x, spec.y}:
            found = " and ".join(varying(cases)) or "nothing"
            return f"its cases must differ in just {spec.x} and {spec.y}, but differ in {found}"
        return None
    assert isinstance(spec, SeriesPanel)
    if not cases:
        table = "a table with " if isinstance(spec, LearningPanel) else ""
        return f"no case matches its where and has {table}{' or '.join(spec.y)}"
    if isinstance(spec, LinePanel) and spec.stack:
        x = _axis_of(spec, cases)
        if len(Layout(spec, cases, x).groups()) > 1:
            return f"a stack needs cases that differ only in {x}, so give it a where"
    changes = spec.baseline_changes
    for name, value in changes.items():
        reasons = [case.spec.with_changes(changes).why_idle(name) for case in cases]
        if value is not None and all(reasons):
            return f"no case uses {name} in its relative_to, because {reasons[0]}"
    return None


def _why_no_profile(spec: ProfilePanel, cases: list[Case]) -> str | None:
    profiles = {profile.pattern for case in cases if (profile := profile_of(case))}
    if not profiles:
        return "no case matches its where and has a profile"
    classes, columns = next(iter(profiles)).array.shape
    if len(profiles) > 1 or classes > 100 or columns != math.prod(spec.shape):
        return f"it needs one profile, of up to 100 classes and {math.prod(spec.shape)} columns"
    return None


def _partition(cases: list[Case], key: Callable[[Case], Any]) -> dict[Any, list[Case]]:
    parts = defaultdict(list)
    for case in cases:
        parts[key(case)].append(case)
    return parts


def _read_points(
    source: Fields, spec: LinePanel, xscale: str, inputs: Inputs
) -> tuple[str, pd.DataFrame]:
    """Return the label and the table of the user's own measurements, to be drawn in a line panel.

    The table has the same columns as a simulation's points.
    """
    place, file = spec.place.inside("points"), source["file"]
    try:
        x, y = inputs.columns(file, (source["x"], source["y"])).T
    except SettingError as error:
        raise place.error(error.problem) from None
    for name, values, scale in (("x", x, xscale), ("y", y, spec.yscale)):
        if scale == "log" and values.min() <= 0:
            raise place.error(f"a log axis cannot show {values.min():g}; give {name}scale: linear")
    label = source.get("label") or (file.name if isinstance(file, Path) else source["y"])
    return label, pd.DataFrame({"x": x, "value": y, "se": float("nan"), "near_threshold": False})

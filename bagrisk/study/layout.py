"""Which cases each panel shows, and how they fall into series. Nothing is computed yet."""

import math
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from bagrisk.chart import Naming
from bagrisk.study.panels import THEORY, PanelSpec
from bagrisk.study.resolved import Resolved
from bagrisk.study.settings import SECONDS, SETTINGS
from bagrisk.study.study import Study
from bagrisk.study.tables import varying
from bagrisk.study.values import lookup, yaml_line


@dataclass(frozen=True)
class Group:
    """The cases of one series."""

    naming: Naming
    style: Naming
    cases: list[Resolved]


@dataclass(frozen=True)
class Layout:
    """A panel with its axis chosen, its cases, and each one's baseline if it shows ratios."""

    spec: PanelSpec
    x: str
    xscale: str
    cases: list[Resolved]
    baselines: dict[Resolved, Resolved]

    def groups(self) -> list[Group]:
        """A series is a label, or else each combination of the other settings that vary."""
        style = [self.spec.style] if self.spec.style else []
        groups = []
        for (label,), cases in _partition(self.cases, lambda case: (case.case.label,)).items():
            named: Naming = () if label is None else (("label", label),)
            spots = {(naming(case, style), case.used(self.x)) for case in cases}
            others = [name for name in varying(cases) if name not in (self.x, *style)]
            others = others if label is None or len(spots) < len(cases) else []
            for members in _partition(cases, _values_of([*others, *style])).values():
                first = members[0]
                groups.append(Group(named + naming(first, others), naming(first, style), members))
        return groups


def plan_layouts(study: Study, tell: Callable[[str], None]) -> list[Layout]:
    """Check every panel. One that only the flags have emptied is dropped, with a note."""
    layouts = []
    for number, spec in enumerate(study.spec.panels, 1):
        cases = [c for c in study.cases if c.case.matches(spec.where) and _can_show(spec, c)]
        if problem := _why_empty(spec, cases):
            if not study.spec.flags:
                raise spec.place.error(f"this panel is empty: {problem}")
            tell(f"Panel {number} is dropped: with these flags {problem}.")
        else:
            layouts.append(_layout(spec, cases))
    return layouts or [default_layout(study.cases)]


def _idle_in_baseline(spec: PanelSpec, cases: list[Resolved]) -> dict[str, str]:
    """The settings of `relative_to` that change no case, each with the reason."""
    if not isinstance(spec.relative_to, dict) or not cases:
        return {}
    idle = [case.case.with_changes(spec.relative_to).idle_settings() for case in cases]
    return {
        name: idle[0][name]
        for name, value in spec.relative_to.items()
        if value is not None and all(name in reasons for reasons in idle)
    }


def default_layout(cases: list[Resolved]) -> Layout:
    """The risk against the setting with the most values."""
    if all(case.case.timed for case in cases):
        return _layout(PanelSpec(kind="table", y=(SECONDS,)), cases)
    return _layout(PanelSpec(), cases)


def naming(case: Resolved, variables: Sequence[str]) -> Naming:
    values = ((name, lookup(case.settings, name)) for name in variables)
    return tuple((name, short_text(value)) for name, value in values if value is not None)


def short_text(value: Any) -> str:
    return yaml_line(value, ".4g" if value == SETTINGS["theta"].default else ".12g")


def finite_values(cases: Sequence[Resolved], variable: str) -> list[float]:
    return sorted({value for case in cases if is_finite(value := case.used(variable))})


def is_finite(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)


def scale_of(spec: PanelSpec, axis: str, values: list[float]) -> str:
    """The scale asked for, or the one on which the values are spread more evenly."""
    asked: str | None = getattr(spec, axis)
    if asked == "log" and values and values[0] <= 0:
        raise spec.place.error(f"{axis}: log cannot show the value {values[0]:g}; use linear")
    if asked or len(values) < 2 or values[0] <= 0 or values[-1] < 8 * values[0]:
        return asked or "linear"
    linear, log = (np.diff(v).max() / np.ptp(v) for v in (values, np.log(values)))
    return "log" if log <= linear else "linear"


def _layout(spec: PanelSpec, cases: list[Resolved]) -> Layout:
    def most_values(name: str) -> tuple[int, int, bool]:
        values = {lookup(case.settings, name) for case in cases} - {None}
        return len(values), sum(map(is_finite, values)), name == "gamma"

    x = spec.x or max(varying(cases) or ["gamma"], key=most_values)
    baselines = {}
    if isinstance(spec.relative_to, dict):
        baselines = {case: baseline_of(case, spec) for case in cases}
    if spec.kind == "heatmap":
        scale_of(spec, "yscale", finite_values(cases, spec.y[0]))
    return Layout(spec, x, scale_of(spec, "xscale", finite_values(cases, x)), cases, baselines)


def baseline_of(case: Resolved, spec: PanelSpec) -> Resolved:
    assert isinstance(spec.relative_to, dict)
    places = dict.fromkeys(spec.relative_to, spec.place.inside("relative_to"))
    changed = case.case.with_changes(spec.relative_to)
    baseline = Resolved(replace(changed, places={**changed.places, **places}), case.inputs)
    if lacking := {*spec.y} & {*_metrics(case)} - {*_metrics(baseline)}:
        raise spec.place.error(f"the case in relative_to has no {min(lacking)}")
    return baseline


def _metrics(case: Resolved) -> tuple[str, ...]:
    return case.theory_metrics + case.measured_metrics


def _can_show(spec: PanelSpec, case: Resolved) -> bool:
    if spec.kind == "profile":
        return case.population.profile is not None
    if spec.kind == "heatmap":
        on_axes = all(is_finite(lookup(case.settings, name)) for name in (spec.x or "", *spec.y))
        return on_axes and spec.color in case.theory_metrics
    if spec.relative_to == THEORY:
        return bool({*spec.y} & {*case.theory_metrics} & {*case.measured_metrics})
    return bool({*spec.y} & {*_metrics(case)})


def _why_empty(spec: PanelSpec, cases: list[Resolved]) -> str | None:
    if not cases:
        wanted = "a profile" if spec.kind == "profile" else " or ".join(spec.y)
        return f"no case matches its where and has {wanted}"
    if idle := _idle_in_baseline(spec, cases):
        name, why = next(iter(idle.items()))
        return f"no case uses {name} in its relative_to, because {why}"
    if spec.kind == "heatmap" and set(varying(cases)) != {spec.x, *spec.y}:
        found = " and ".join(varying(cases)) or "nothing"
        return f"its cases must differ in just {spec.x} and {spec.y[0]}, but differ in {found}"
    if spec.kind == "profile":
        profiles = {case.population.profile.pattern for case in cases if case.population.profile}
        classes, columns = next(iter(profiles)).array.shape
        if len(profiles) > 1 or classes > 100 or columns != math.prod(spec.shape):
            return f"it needs one profile, of up to 100 classes and {math.prod(spec.shape)} columns"
    return None


def _values_of(names: list[str]) -> Callable[[Resolved], Hashable]:
    return lambda case: tuple(lookup(case.settings, name) for name in names)


def _partition(cases: list[Resolved], key: Callable[[Resolved], Any]) -> dict[Any, list[Resolved]]:
    parts = defaultdict(list)
    for case in cases:
        parts[key(case)].append(case)
    return parts

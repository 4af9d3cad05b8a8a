"""Updating a spec's labels and titles when a flag changes the settings that they describe."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any

from bagrisk.spec.levels import Given, Level, first_in, values_in
from bagrisk.spec.panels import PanelSpec
from bagrisk.spec.settings import KEYS, SETTINGS, why_idle
from bagrisk.spec.texts import Label
from bagrisk.spec.values import yaml_line


def relabelled(
    top: Level, cases: Sequence[Level], panels: Sequence[PanelSpec], flags: Level
) -> tuple[list[Level], list[PanelSpec]]:
    """Return the cases and panels, with a new label wherever a flag has made the old one false.

    A label is taken to describe the estimator, the settings that tell the cases apart, and the
    settings written beside it. If a flag changes one of those, the case is named by its settings
    instead. Cases that have become equal get one label, and so merge.
    """
    apart = {name for case in cases for name in case} | (top.keys() if "label" in top else set())
    named = [k for k, setting in SETTINGS.items() if k in apart or setting.of_estimator]
    named = [name for name in named if name not in ("reps", "seed")]
    others = {name: given for name, given in flags.items() if name not in named}
    before = [{**top, **case, **others} for case in cases]
    after = [{**level, **flags} for level in before]
    is_false = [
        "label" not in flags and _label(old) is not None and _used(old, named) != _used(new, named)
        for old, new in zip(before, after, strict=True)
    ]
    still_true = [level for level, false in zip(after, is_false, strict=True) if not false]

    new_cases, new_labels = list(cases), dict[str, list[str]]()
    for place, (case, level) in enumerate(zip(cases, after, strict=True)):
        old = label = _label(level)
        if is_false[place]:
            equal = (each for each in still_true if _used(each, named) == _used(level, named))
            shown = {name for name in named if name in apart or name in flags}
            label = next(map(_label, equal), None) or described(level, shown)
            new_cases[place] = {**case, "label": Given((label,), level["label"].place)}
        new_labels.setdefault(old, []).append(label)
    return new_cases, [_with_labels(panel, new_labels) for panel in panels]


def changes_estimator(top: Level, cases: Sequence[Level], flags: Level) -> bool:
    """Return whether the command-line flags change how any case of a spec is fitted.

    `top` has the settings at the spec's top level, and `cases` those of each entry of its `cases`.
    """
    names = [name for name in flags if name in SETTINGS and SETTINGS[name].of_estimator]
    levels = [{**top, **case} for case in cases]
    return any(_used(level, names) != _used({**level, **flags}, names) for level in levels)


def _label(level: Level) -> Any:
    return first_in(level, "label")


def _used(level: Level, names: Collection[str]) -> dict[str, frozenset[Any]]:
    """Return the values that one part of a spec gives each setting in `names` that is not idle."""
    values = {name: values_in(level, name) for name in KEYS}
    ends = [{name: own[end] for name, own in values.items()} for end in (0, -1)]
    return {
        name: frozenset(values[name])
        for name in names
        if not all(why_idle(name, settings) for settings in ends)
    }


def described(level: Level, names: Collection[str]) -> str:
    """Return a label for a figure that lists the value of each setting in `names`.

    `level` maps each setting to the values that one part of a spec gives it. Settings that are
    swept or have no effect are left out. A figure adds the swept ones itself.
    """
    used = _used(level, [name for name in SETTINGS if name in names and name in level])
    single = {name: next(iter(values)) for name, values in used.items() if len(values) == 1}
    parts = [_words(name, value) for name, value in single.items() if value is not None]
    return ", ".join(parts)[: Label.most] or "as the flags give"


def _words(name: str, value: Any) -> str:
    setting, text = SETTINGS[name], yaml_line(value, ".6g")
    if (name, value) == ("sampling", "none"):
        return "all rows"
    if isinstance(value, str) and setting.phrase:
        return setting.phrase.format(value)
    return f"{setting.symbol or name} = {text}"


def _with_labels(panel: PanelSpec, new_labels: Mapping[str, list[str]]) -> PanelSpec:
    """Return a figure's panel, updated to select the same cases after they have been renamed.

    A panel's filter `where` may select cases by `label`, their name in a legend. `new_labels` maps
    each old name to its new ones. If the filter changes, the panel's title is dropped, since it may
    no longer be true.
    """
    if not panel.where or "label" not in panel.where:
        return panel
    old = panel.where["label"]
    new = tuple(dict.fromkeys(label for each in old for label in new_labels.get(each, [each])))
    title = panel.title if new == old else None
    return replace(panel, where={**panel.where, "label": new}, title=title)

"""Reading a spec's document and the flags into a `Spec`, with every entry checked."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from bagrisk.files.documents import Entry, Place
from bagrisk.spec.figure import FigureSpec, read_figure
from bagrisk.spec.kinds import Text, check_keys
from bagrisk.spec.labels import changes_estimator, relabelled
from bagrisk.spec.levels import Given, Level, read_level
from bagrisk.spec.panels import PanelSpec, read_panels
from bagrisk.spec.settings import FLAGS, KEYS, RUN_OPTIONS
from bagrisk.spec.tables import TABLE_OPTIONS, spelt_out
from bagrisk.spec.texts import Label

TEXTS = {"title": Label(), "description": Text(2000)}
TOP_KEYS = (*FLAGS, *TEXTS, "cases", "plot", "figure", "quick")
QUICK_KEYS = (*FLAGS, "cases", "plot")


@dataclass(frozen=True)
class Spec:
    """An experiment's specification, read and checked, but not yet expanded into cases.

    Attributes
    ----------
    place : where the spec was written.
    title, description : the spec's texts, if it has them.
    top : the settings at the top level, which every case inherits.
    cases : the settings of each entry of `cases`, which override `top`.
    flags : the settings from the flags and any applied `quick` section, which override both.
    written : each entry of `cases` merged with `top`, before `quick` and the flags are applied.
    panels, figure : the panels of `plot`, and the look of the whole figure.
    run_options : the options of the whole run, such as `within` and `budget`.
    """

    place: Place
    title: str | None
    description: str | None
    top: Level
    cases: list[Level]
    panels: list[PanelSpec]
    flags: Level
    written: list[Level]  # the cases before `quick` and the flags, each with what it inherits
    run_options: Mapping[str, Any]
    figure: FigureSpec

    @property
    def levels(self) -> list[Level]:
        """The settings of each entry of `cases`, merged with the top level and with the flags."""
        return [{**self.top, **case, **self.flags} for case in self.cases]


def read_spec(document: Entry, flags: Mapping[str, Entry], *, quick: bool = False) -> Spec:
    """Return the `Spec` that a document describes, with the `flags` overriding its settings.

    With `quick`, the spec's own `quick` section is applied too, and its settings act as flags do.
    `flags` may also hold another key of a spec, such as `plot`, which replaces the document's own.
    """
    replaced = {key: flags[key] for key in TOP_KEYS if key in flags and key not in FLAGS}
    flags = {key: entry for key, entry in flags.items() if key not in replaced}
    own = {} if document.value is None else document.as_mapping("gamma: [0.5, 2]")
    mapping = own | replaced
    check_keys(mapping, TOP_KEYS)
    flags, options_of_data = _table_options(flags, Entry(mapping, document.place))
    check_keys(flags, FLAGS)
    # With a flag `data`, the options are for that table, and not for those that it replaces.
    read_level_of = partial(_read_level, options={} if "data" in flags else options_of_data)
    mapping = {k: entry for k, entry in mapping.items() if k in KEYS or entry.value is not None}
    reduced = mapping["quick"].as_mapping("{n: 100, reps: 20}") if "quick" in mapping else {}
    check_keys(reduced, QUICK_KEYS)
    title, description = (TEXTS[k].read(mapping[k]) if k in mapping else None for k in TEXTS)
    top, cases, panels = _read_part(mapping, read_level_of)
    # These are checked even where they are not applied.
    overrides, quick_cases, quick_panels = _read_part(reduced, read_level_of)
    written: list[Level] = [{**top, **case} for case in cases or [{}]]
    if quick:
        cases, panels = quick_cases or cases, quick_panels or panels
    overrides = _without_rivals(overrides) if quick else {}
    of_flags = _without_rivals(_read_level(flags, options_of_data))
    if "title" not in replaced and changes_estimator(top, cases or [{}], of_flags):
        title = None  # it may state a finding that no longer holds
    cases, panels = relabelled(top, cases or [{}], panels, of_flags)
    given = {**overrides, **of_flags}
    if "plot" not in replaced:  # panels that come with the flags were written for them
        panels = [panel.with_flags(given) for panel in panels]
    options = {name: option.default for name, option in RUN_OPTIONS.items()}
    options |= _read_run_options(mapping)
    quick_options = _read_run_options(reduced)
    options |= (quick_options if quick else {}) | _read_run_options(flags)
    figure = read_figure(mapping["figure"]) if "figure" in mapping else FigureSpec()
    return Spec(
        document.place,
        title,
        description,
        top,
        cases,
        panels,
        given,
        written,
        options,
        figure,
    )


def _without_rivals(flags: Level) -> Level:
    """Return the flags, with a null for each setting that a flag is an alternative to.

    A flag `gamma` cancels the spec's `d`, `width` cancels `m`, and `r` cancels `snr`.
    """
    rivals = {
        count: Given((None,), flags[ratio].place)
        for ratio, count in (("gamma", "d"), ("width", "m"), ("r", "snr"))
        if ratio in flags
    }
    return {**rivals, **flags}


def _read_run_options(mapping: Mapping[str, Entry]) -> dict[str, Any]:
    return {
        name: RUN_OPTIONS[name].kind.read(entry)
        for name, entry in mapping.items()
        if name in RUN_OPTIONS and entry.value is not None
    }


def has_data(document: Entry, flags: Collection[str]) -> bool:
    """Return whether the flags, the top of the spec or one of its cases gives the setting `data`.

    If so, the flag `features` is read as the names of a table's columns.
    """
    top = document.value if isinstance(document.value, dict) else {}
    cases = [case.value for case in top["cases"].as_list()] if "cases" in top else []
    return "data" in flags or any(
        isinstance(level, dict) and "data" in level for level in (top, *cases)
    )


def _table_options(
    flags: Mapping[str, Entry], document: Entry
) -> tuple[dict[str, Entry], dict[str, Entry]]:
    """Split the flags in two: the ordinary ones, and the options of a table, such as `target`."""
    is_used = has_data(document, flags)
    options = {k: flags[k] for k in TABLE_OPTIONS if k in flags and (is_used or k not in FLAGS)}
    if options and not is_used:
        raise next(iter(options.values())).place.error("it is an option of a table; give data too")
    return {name: entry for name, entry in flags.items() if name not in options}, options


def _read_level(mapping: Mapping[str, Entry], options: Mapping[str, Entry]) -> dict[str, Given]:
    return read_level({k: spelt_out(e, options) if k == "data" else e for k, e in mapping.items()})


def _read_part(
    mapping: Mapping[str, Entry], read: Callable[[Mapping[str, Entry]], Level]
) -> tuple[Level, list[Level], list[PanelSpec]]:
    top, cases = read(mapping), []
    for item in (mapping["cases"].as_list() or [mapping["cases"]]) if "cases" in mapping else ():
        case = item.as_mapping("{theta: 0.6, bags: 50}")
        check_keys(case, KEYS)
        cases.append(read(case))
    return top, cases, read_panels(mapping["plot"]) if "plot" in mapping else []

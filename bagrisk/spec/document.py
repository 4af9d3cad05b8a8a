"""A spec, read and checked entry by entry."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bagrisk.files.documents import Entry, Place
from bagrisk.spec.figure import FigureSpec, read_figure
from bagrisk.spec.kinds import Text, check_keys
from bagrisk.spec.levels import Given, Level, read_level
from bagrisk.spec.panels import PanelSpec, read_panels
from bagrisk.spec.settings import FLAGS, KEYS, RUN_OPTIONS
from bagrisk.spec.texts import Label

TEXTS = {"title": Label(), "description": Text(2000)}
TOP_KEYS = (*FLAGS, *TEXTS, "cases", "plot", "figure", "quick")
QUICK_KEYS = (*FLAGS, "cases", "plot")


@dataclass(frozen=True)
class Spec:
    """Each of `cases` overrides `top`, and `flags` override both."""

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
        """Each case, with all that it inherits and all that overrides it."""
        return [{**self.top, **case, **self.flags} for case in self.cases]


def read_spec(document: Entry, flags: Mapping[str, Entry], *, quick: bool = False) -> Spec:
    """`quick` applies the spec's own overrides, of which the settings act as flags do."""
    mapping = {} if document.value is None else document.as_mapping("gamma: [0.5, 2]")
    check_keys(mapping, TOP_KEYS)
    check_keys(flags, FLAGS)
    mapping = {k: entry for k, entry in mapping.items() if k in KEYS or entry.value is not None}
    reduced = mapping["quick"].as_mapping("{n: 100, reps: 20}") if "quick" in mapping else {}
    check_keys(reduced, QUICK_KEYS)
    title, description = (TEXTS[k].read(mapping[k]) if k in mapping else None for k in TEXTS)
    top, cases, panels = _read_part(mapping)
    overrides, quick_cases, quick_panels = _read_part(reduced)  # checked even where not applied
    written: list[Level] = [{**top, **case} for case in cases or [{}]]
    if quick:
        cases, panels = quick_cases or cases, quick_panels or panels
    given = {**(overrides if quick else {}), **read_level(flags)}
    if "gamma" in given and "d" not in given:  # a flag removes what it stands in place of
        given["d"] = Given((None,), given["gamma"].place)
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
        cases or [{}],
        panels,
        given,
        written,
        options,
        figure,
    )


def _read_run_options(mapping: Mapping[str, Entry]) -> dict[str, Any]:
    return {
        name: RUN_OPTIONS[name].kind.read(entry)
        for name, entry in mapping.items()
        if name in RUN_OPTIONS and entry.value is not None
    }


def _read_part(mapping: Mapping[str, Entry]) -> tuple[Level, list[Level], list[PanelSpec]]:
    level = read_level(mapping)
    cases = _read_cases(mapping["cases"]) if "cases" in mapping else []
    return level, cases, read_panels(mapping["plot"]) if "plot" in mapping else []


def _read_cases(entry: Entry) -> list[Level]:
    cases: list[Level] = []
    for item in entry.as_list() or [entry]:
        mapping = item.as_mapping("{theta: 0.6, bags: 50}")
        check_keys(mapping, KEYS)
        cases.append(read_level(mapping))
    return cases

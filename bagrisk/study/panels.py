"""The panels that a spec asks for."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from bagrisk.files.documents import Entry, Place
from bagrisk.study.blocks import Block
from bagrisk.study.kinds import (
    LARGEST,
    SCALE,
    Choice,
    Kind,
    Number,
    Text,
    Vector,
    check_keys,
    one_of,
)
from bagrisk.study.settings import METRICS, OPTIONS, SECONDS, SETTINGS, VARIABLES

MOST_PANELS = 24
THEORY = "theory"
SELECTORS = VARIABLES | {"label": OPTIONS["label"].kind}
METRIC = one_of(*METRICS, SECONDS)
VARIABLE = Choice(lambda: VARIABLES)
PLAIN_KEYS: dict[str, Kind] = {
    "kind": one_of("line", "heatmap", "table", "profile"),
    "x": VARIABLE,
    "style": VARIABLE,
    "xscale": SCALE,
    "yscale": SCALE,
    "ylim": Vector(Number(-LARGEST), length=2),
    "title": Text(),
    "color": one_of(*METRICS),
    "shape": Vector(Number(1, 1e7, integer=True), length=2),
}
KEYS_BY_KIND = {
    "line": ("x", "y", "style", "relative_to", "xscale", "yscale", "ylim"),
    "heatmap": ("x", "y", "color", "xscale", "yscale"),
    "table": ("x", "y", "relative_to"),
    "profile": ("shape",),
}
REQUIRED_BY_KIND = {"heatmap": ("x", "y"), "profile": ("shape",)}


@dataclass(frozen=True)
class PanelSpec:
    """One entry of `plot`. `y` holds metrics; in a heat map, one setting."""

    place: Place = field(default=Place("the figure"), repr=False)
    kind: str = "line"
    x: str | None = None
    y: tuple[str, ...] = ("risk",)
    where: Mapping[str, tuple[Any, ...]] = field(default_factory=dict)
    style: str | None = None
    relative_to: Mapping[str, Any] | str | None = None
    xscale: str | None = None
    yscale: str | None = None
    ylim: tuple[float, float] | None = None
    title: str | None = None
    color: str = "risk"
    shape: tuple[int, int] = (1, 1)

    def with_flags(self, flags: Block) -> "PanelSpec":
        """A flag replaces its setting in `where` as in every case, so that all of them match."""
        where = {k: v for k, v in self.where.items() if k.partition(".")[0] not in flags}
        return replace(self, where=where)


def read_panels(entry: Entry) -> list[PanelSpec]:
    if len(entry.as_list()) > MOST_PANELS:
        raise entry.place.error(f"a figure has at most {MOST_PANELS} panels")
    return [_read_panel(item) for item in entry.as_list()]


def _read_panel(entry: Entry) -> PanelSpec:
    mapping = entry.as_mapping("{x: gamma, y: risk}")
    kind = PLAIN_KEYS["kind"].read(mapping["kind"]) if "kind" in mapping else "line"
    check_keys(mapping, ("kind", "title", "where", *KEYS_BY_KIND[kind]))
    for name in REQUIRED_BY_KIND.get(kind, ()):
        if name not in mapping:
            raise entry.place.error(f"a {kind} panel needs {name}")
    values = {name: PLAIN_KEYS[name].read(e) for name, e in mapping.items() if name in PLAIN_KEYS}
    if y := mapping.get("y"):
        values["y"] = (VARIABLE.read(y),) if kind == "heatmap" else METRIC.read_several(y)
    if where := mapping.get("where"):
        conditions = where.as_mapping("{sampling: bernoulli}")
        check_keys(conditions, SELECTORS)
        values["where"] = {k: tuple(SELECTORS[k].sweep(e)) for k, e in conditions.items()}
    if baseline := mapping.get("relative_to"):
        values["relative_to"] = _read_baseline(baseline)
    if "ylim" in values:
        low, high = values["ylim"]
        if low >= high or (low <= 0 and values.get("yscale") == "log"):
            raise mapping["ylim"].place.error("give [low, high], with low above 0 on a log scale")
    return PanelSpec(entry.place, **values)


def _read_baseline(entry: Entry) -> dict[str, Any] | str:
    if isinstance(entry.value, str) and entry.value.casefold() == THEORY:
        return THEORY
    changes = entry.as_mapping("{sampling: none}, or the word theory")
    check_keys(changes, [name for name in SETTINGS if name != "reps"])
    return {k: None if e.value is None else SETTINGS[k].kind.read(e) for k, e in changes.items()}

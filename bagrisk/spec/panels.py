"""The panels that a spec asks for. Each kind is one class, and each of its options one field.

The reader, the schema and `run.json` follow from those fields, and a figure finds them in
`Panel.options`.
"""

from collections.abc import Mapping
from dataclasses import MISSING, Field, dataclass, field, fields, replace
from typing import Any, ClassVar, Self

from bagrisk.files.documents import Entry, Place
from bagrisk.metrics import METRICS, SECONDS
from bagrisk.spec.kinds import (
    LARGEST,
    SCALE,
    Kind,
    Number,
    OneOf,
    Schema,
    Several,
    Text,
    Vector,
    check_keys,
    mapping_schema,
    one_of,
    or_null,
)
from bagrisk.spec.levels import Level
from bagrisk.spec.settings import OPTIONS, SETTINGS, VARIABLES

MOST_PANELS = 24
THEORY = "theory"
VARIABLE = OneOf(lambda: VARIABLES)


class _Where(Kind):
    """For some settings, the values that a case must have."""

    selectors: ClassVar = {
        k: one.kind for k, one in (VARIABLES | {"label": OPTIONS["label"]}).items()
    }

    def read(self, entry: Entry) -> dict[str, tuple[Any, ...]]:
        conditions = entry.as_mapping(self.allowed())
        check_keys(conditions, self.selectors)
        return {name: tuple(self.selectors[name].sweep(one)) for name, one in conditions.items()}

    def allowed(self) -> str:
        return "{sampling: bernoulli}"

    def schema(self) -> Schema:
        return mapping_schema({name: kind.sweep_schema() for name, kind in self.selectors.items()})


class _Baseline(Kind):
    """The theory, or the settings in which another case differs."""

    changes: ClassVar = {name: one.kind for name, one in SETTINGS.items() if name != "reps"}

    def read(self, entry: Entry) -> dict[str, Any] | str:
        if isinstance(entry.value, str) and entry.value.casefold() == THEORY:
            return THEORY
        given = entry.as_mapping(self.allowed())
        check_keys(given, self.changes)
        return {k: None if e.value is None else self.changes[k].read(e) for k, e in given.items()}

    def allowed(self) -> str:
        return "{sampling: none}, or the word theory"

    def schema(self) -> Schema:
        changes = {name: or_null(kind.schema()) for name, kind in self.changes.items()}
        return {"anyOf": [{"const": THEORY}, mapping_schema(changes)]}


def _option(kind: Kind, default: Any = None) -> Any:
    """A key of a panel. With the default `MISSING` it must be given."""
    return field(default=default, metadata={"kind": kind})


@dataclass(frozen=True, kw_only=True)
class PanelSpec:
    """One entry of `plot`."""

    kind: ClassVar[str]
    place: Place = field(default=Place("the figure"), repr=False)
    title: str | None = _option(Text())
    where: Mapping[str, tuple[Any, ...]] | None = _option(_Where())

    @classmethod
    def options(cls) -> dict[str, Field[Any]]:
        return {option.name: option for option in fields(cls) if option.metadata}

    def with_flags(self, flags: Level) -> Self:
        """A flag replaces its setting in `where` as in every case, so that all of them match."""
        where = {k: v for k, v in (self.where or {}).items() if k.partition(".")[0] not in flags}
        return replace(self, where=where)


@dataclass(frozen=True, kw_only=True)
class SeriesPanel(PanelSpec):
    """The metrics `y` against the setting `x`, with a series for each of the other settings."""

    x: str | None = _option(VARIABLE)
    y: tuple[str, ...] = _option(Several(one_of(*METRICS, SECONDS)), ("risk",))
    relative_to: Mapping[str, Any] | str | None = _option(_Baseline())


@dataclass(frozen=True, kw_only=True)
class LinePanel(SeriesPanel):
    kind = "line"
    style: str | None = _option(VARIABLE)
    xscale: str | None = _option(SCALE)
    yscale: str | None = _option(SCALE)
    ylim: tuple[float, float] | None = _option(Vector(Number(-LARGEST), length=2))

    def __post_init__(self) -> None:
        if self.ylim and (
            self.ylim[0] >= self.ylim[1] or (self.yscale == "log" and self.ylim[0] <= 0)
        ):
            raise self.place.inside("ylim").error(
                "give [low, high], with low above 0 on a log scale"
            )


@dataclass(frozen=True, kw_only=True)
class TablePanel(SeriesPanel):
    kind = "table"


@dataclass(frozen=True, kw_only=True)
class HeatmapPanel(PanelSpec):
    """The theory's metric `color` over two settings."""

    kind = "heatmap"
    x: str = _option(VARIABLE, MISSING)
    y: str = _option(VARIABLE, MISSING)
    color: str = _option(one_of(*METRICS), "risk")
    xscale: str | None = _option(SCALE)
    yscale: str | None = _option(SCALE)


@dataclass(frozen=True, kw_only=True)
class ProfilePanel(PanelSpec):
    """Each class of a profile as an image of that `shape`."""

    kind = "profile"
    shape: tuple[int, int] = _option(Vector(Number(1, 1e7, integer=True), length=2), MISSING)


PANELS: dict[str, type[PanelSpec]] = {
    panel.kind: panel for panel in (LinePanel, HeatmapPanel, TablePanel, ProfilePanel)
}


def read_panels(entry: Entry) -> list[PanelSpec]:
    if len(entry.as_list()) > MOST_PANELS:
        raise entry.place.error(f"a figure has at most {MOST_PANELS} panels")
    return [_read_panel(item) for item in entry.as_list()]


def _read_panel(entry: Entry) -> PanelSpec:
    given = dict(entry.as_mapping("{x: gamma, y: risk}"))
    panel = PANELS[one_of(*PANELS).read(given.pop("kind"))] if "kind" in given else LinePanel
    options = panel.options()
    check_keys(given, ["kind", *options])
    for name, option in options.items():
        if option.default is MISSING and name not in given:
            raise entry.place.error(f"a {panel.kind} panel needs {name}")
    values = {name: options[name].metadata["kind"].read(value) for name, value in given.items()}
    return panel(place=entry.place, **values)


def panel_schema(panel: type[PanelSpec]) -> Schema:
    options = panel.options()
    properties = {name: option.metadata["kind"].schema() for name, option in options.items()}
    required = [name for name, option in options.items() if option.default is MISSING]
    required += [] if panel is LinePanel else ["kind"]
    return mapping_schema({"kind": {"const": panel.kind}, **properties}) | {"required": required}

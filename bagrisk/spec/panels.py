"""The panels that a spec asks for. Each kind is one class, and each of its options one field.

The reader, the schema and `run.json` follow from those fields, and a figure finds them in
`Panel.options`.
"""

from collections.abc import Mapping
from dataclasses import MISSING, dataclass, replace
from typing import Any, ClassVar, Self

from bagrisk.files.documents import Entry
from bagrisk.metrics import METRICS, SECONDS, SOURCES
from bagrisk.spec.figure import Options, option
from bagrisk.spec.kinds import (
    LARGEST,
    SCALE,
    File,
    Form,
    Kind,
    Number,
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
from bagrisk.spec.own import PARAM_VALUE, MetricName, Variable, is_param
from bagrisk.spec.settings import OPTIONS, RESOLVED, SETTINGS, VARIABLES, declared
from bagrisk.spec.texts import Label
from bagrisk.spec.values import Fields

MOST_PANELS = 24
THEORY, ALL_SOURCES = "theory", "sources"
VARIABLE = Variable(lambda: VARIABLES)
LIMITS, PLACES = Vector(Number(-LARGEST), length=2), Vector(Number(-LARGEST), most=20)
POINTS = Form(
    {"file": File(), "x": Text(), "y": Text()},
    {"label": Label()},
    "{file: PATH, x: COLUMN, y: COLUMN}",
)


class _Where(Kind):
    """For some settings, the values that a case must have."""

    selectors: ClassVar = {
        k: item.kind for k, item in (VARIABLES | {"label": OPTIONS["label"]}).items()
    }

    def read(self, entry: Entry) -> dict[str, tuple[Any, ...]]:
        conditions = entry.as_mapping(self.allowed())
        check_keys(conditions, [*self.selectors, *filter(is_param, conditions)])
        return {name: tuple(declared(name).kind.sweep(item)) for name, item in conditions.items()}

    def allowed(self) -> str:
        return "{sampling: bernoulli}"

    def schema(self) -> Schema:
        schema = mapping_schema(
            {name: kind.sweep_schema() for name, kind in self.selectors.items()}
        )
        return schema | {"patternProperties": {r"^params\.": PARAM_VALUE.sweep_schema()}}


class _Baseline(Kind):
    """The theory; or the settings in which another case differs, and any other `metric` of it."""

    changes: ClassVar = {name: item.kind for name, item in SETTINGS.items() if name != "reps"} | {
        "metric": MetricName(lambda: METRICS)
    }

    def read(self, entry: Entry) -> dict[str, Any] | str:
        if entry.text.casefold() == THEORY:
            return THEORY
        given = entry.as_mapping(self.allowed())
        check_keys(given, self.changes)
        return {k: None if e.value is None else self.changes[k].read(e) for k, e in given.items()}

    def allowed(self) -> str:
        return "{sampling: none}, or the word theory"

    def schema(self) -> Schema:
        changes = {name: or_null(kind.schema()) for name, kind in self.changes.items()}
        return {"anyOf": [{"const": THEORY}, mapping_schema(changes)]}


@dataclass(frozen=True, kw_only=True)
class PanelSpec(Options):
    """One entry of `plot`."""

    kind: ClassVar[str]
    title: str | None = option(Label())
    where: Mapping[str, tuple[Any, ...]] | None = option(_Where())

    @property
    def metrics(self) -> tuple[str, ...]:
        """Those of which it draws a simulation."""
        return ()

    def showing(self, metric: str) -> Self:
        """The panel with that metric, if it names none of its own."""
        return self

    def with_flags(self, flags: Level) -> Self:
        """A flag replaces its setting in `where` as in every case, so that all of them match.

        The title goes with a condition that the flags have made false, since it spoke of that.
        """
        old = self.where or {}
        where = {k: v for k, v in old.items() if k.partition(".")[0] not in flags}
        is_true = all(k in flags and {*flags[k].values} <= {*old[k]} for k in old.keys() - where)
        return replace(self, where=where, title=self.title if is_true else None)


@dataclass(frozen=True, kw_only=True)
class SeriesPanel(PanelSpec):
    """The metrics `y` against the setting `x`, with a series for each of the other settings."""

    x: str | None = option(VARIABLE)
    y: tuple[str, ...] = option(Several(MetricName(lambda: (*METRICS, SECONDS, *RESOLVED))), ())
    relative_to: Mapping[str, Any] | str | None = option(_Baseline())

    @property
    def metrics(self) -> tuple[str, ...]:
        return (*self.y, *map(self.divisor_of, self.y))

    @property
    def baseline_changes(self) -> dict[str, Any]:
        """The settings in which the case that it divides by differs."""
        given = self.relative_to if isinstance(self.relative_to, dict) else {}
        return {name: value for name, value in given.items() if name != "metric"}

    def divisor_of(self, metric: str) -> str:
        """Return the metric of the baseline by which that one is divided."""
        return (isinstance(self.relative_to, dict) and self.relative_to.get("metric")) or metric

    def showing(self, metric: str) -> Self:
        return replace(self, y=self.y or (metric,))


@dataclass(frozen=True, kw_only=True)
class AxesPanel(PanelSpec):
    """A panel with two axes. `hline` and `vline` are the places of guide lines."""

    xscale: str | None = option(SCALE)
    yscale: str | None = option(SCALE)
    xlabel: str | None = option(Label())
    ylabel: str | None = option(Label())
    xlim: tuple[float, float] | None = option(LIMITS)
    ylim: tuple[float, float] | None = option(LIMITS)
    hline: tuple[float, ...] = option(PLACES, ())
    vline: tuple[float, ...] = option(PLACES, ())

    def __post_init__(self) -> None:
        for name, scale in (("xlim", self.xscale), ("ylim", self.yscale)):
            low, high = getattr(self, name) or (1, 2)
            if low >= high or (scale == "log" and low <= 0):
                problem = "give [low, high], with low above 0 on a log scale"
                raise self.place.inside(name).error(problem)


@dataclass(frozen=True, kw_only=True)
class LinePanel(SeriesPanel, AxesPanel):
    kind = "line"
    style: str | None = option(VARIABLE)
    center: tuple[str, ...] = option(Several(one_of("mean", "median")), ("mean",))
    band: tuple[float, float] | None = option(Vector(Number(0, 1), length=2))
    points: tuple[Fields, ...] = option(Several(POINTS), ())
    slope: tuple[float, ...] = option(Vector(Number(-100, 100), most=6), ())
    stack: tuple[str, ...] = option(Several(MetricName(lambda: (*METRICS, ALL_SOURCES))), ())
    shows_erratic_means: ClassVar[bool] = False  # as hollow markers, in place of a gap

    @property
    def stacked(self) -> tuple[str, ...]:
        """The metrics of the `stack`, from the bottom up."""
        return SOURCES if self.stack == (ALL_SOURCES,) else self.stack

    @property
    def metrics(self) -> tuple[str, ...]:
        return self.stacked or super().metrics

    def showing(self, metric: str) -> Self:
        """A slope is drawn on log axes."""
        shown = replace(self, y=self.stacked) if self.stack else super().showing(metric)
        return replace(shown, xscale="log", yscale="log") if self.slope else shown

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.slope and "linear" in (self.xscale, self.yscale):
            raise self.place.inside("slope").error("it needs log axes; remove the linear scale")
        is_plain = self.y in ((), self.stacked) and not (self.relative_to or self.needs_replicates)
        if self.stack and (not is_plain or ALL_SOURCES in self.stacked):
            problem = "give sources alone, or metrics; and no y, relative_to, band or median"
            raise self.place.inside("stack").error(problem)
        if self.band and self.band[0] >= self.band[1]:
            raise self.place.inside("band").error("give two quantiles in order, as in [0.1, 0.9]")
        if self.needs_replicates and isinstance(self.relative_to, dict):
            problem = "a ratio to another case is one of means; remove band and center, or this"
            raise self.place.inside("relative_to").error(problem)

    @property
    def needs_replicates(self) -> bool:
        """Whether it shows more of them than their mean."""
        return self.band is not None or "median" in self.center


@dataclass(frozen=True, kw_only=True)
class LearningPanel(LinePanel):
    """A table's errors against n, in their useful range, with a forecast beyond its own size."""

    kind = "learning"
    shows_erratic_means = True

    def showing(self, metric: str) -> Self:
        xlabel = self.xlabel or "training rows"
        return replace(super().showing(metric), x="n", xscale=self.xscale or "log", xlabel=xlabel)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.x not in (None, "n") or self.relative_to or len(self.y) > 1:
            raise self.place.error("a learning panel draws one metric against n, as it is")


@dataclass(frozen=True, kw_only=True)
class TablePanel(SeriesPanel):
    kind = "table"


@dataclass(frozen=True, kw_only=True)
class HeatmapPanel(AxesPanel):
    """The theory's metric `color` over two settings."""

    kind = "heatmap"
    x: str = option(VARIABLE, MISSING)
    y: str = option(VARIABLE, MISSING)
    color: str = option(MetricName(lambda: METRICS), "")
    colorlabel: str | None = option(Label())

    def showing(self, metric: str) -> Self:
        return replace(self, color=self.color or metric)


@dataclass(frozen=True, kw_only=True)
class ProfilePanel(PanelSpec):
    """Each class of a profile as an image of that `shape`."""

    kind = "profile"
    shape: tuple[int, int] = option(Vector(Number(1, 1e7, integer=True), length=2), MISSING)


PANELS: dict[str, type[PanelSpec]] = {
    panel.kind: panel
    for panel in (LinePanel, LearningPanel, HeatmapPanel, TablePanel, ProfilePanel)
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
    for name, item in options.items():
        if item.default is MISSING and name not in given:
            raise entry.place.error(f"a {panel.kind} panel needs {name}")
    return panel.read(given, entry.place)


def panel_schema(panel: type[PanelSpec]) -> Schema:
    properties = panel.properties()
    required = [name for name, item in panel.options().items() if item.default is MISSING]
    required += [] if panel is LinePanel else ["kind"]
    return mapping_schema({"kind": {"const": panel.kind}, **properties}) | {"required": required}

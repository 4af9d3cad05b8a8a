"""The panels that a spec's `plot` asks for. Each kind is a class, with a field for each option.

The reader, the JSON Schema and `run.json` all follow from those fields. The code that draws a
figure finds them in `Panel.options`.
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
    """The kind of value of a panel's `where`, which selects the cases to draw by their settings."""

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
    """The kind of value of a panel's `relative_to`, which says what each metric is divided by.

    It is the word `theory`, or a mapping of the settings in which a baseline case differs. The
    mapping may also name another `metric` of the baseline to divide by.
    """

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
    """The base class for one entry of a spec's `plot`, which describes one panel of the figure.

    Attributes
    ----------
    kind : the name by which a spec chooses the subclass, such as `line`.
    title : the panel's title, if any.
    where : for some settings, the values that a case must have in order to be drawn.
    """

    kind: ClassVar[str]
    title: str | None = option(Label())
    where: Mapping[str, tuple[Any, ...]] | None = option(_Where())

    @property
    def metrics(self) -> tuple[str, ...]:
        """The names of the metrics whose simulated values the panel draws."""
        return ()

    def showing(self, metric: str) -> Self:
        """Return the panel with `metric` as the one to draw, unless it already names its own."""
        return self

    def with_flags(self, flags: Level) -> Self:
        """Return this panel with its filter of cases, `where`, adapted to the command-line flags.

        A flag gives every case the same values of a setting, so a condition on that setting is
        dropped. If the flags make such a condition false, the panel's title is dropped too, since
        it described that condition.
        """
        old = self.where or {}
        where = {k: v for k, v in old.items() if k.partition(".")[0] not in flags}
        is_true = all(k in flags and {*flags[k].values} <= {*old[k]} for k in old.keys() - where)
        return replace(self, where=where, title=self.title if is_true else None)


@dataclass(frozen=True, kw_only=True)
class SeriesPanel(PanelSpec):
    """The base class for a panel that shows metrics against one setting, in several series.

    There is a series for each combination of the other settings that vary.

    Attributes
    ----------
    x : the setting along the axis.
    y : the names of the metrics.
    relative_to : what to divide each metric by: the theory, or a baseline case.
    """

    x: str | None = option(VARIABLE)
    y: tuple[str, ...] = option(Several(MetricName(lambda: (*METRICS, SECONDS, *RESOLVED))), ())
    relative_to: Mapping[str, Any] | str | None = option(_Baseline())

    @property
    def metrics(self) -> tuple[str, ...]:
        return (*self.y, *map(self.divisor_of, self.y))

    @property
    def baseline_changes(self) -> dict[str, Any]:
        """The settings in which the baseline case of `relative_to` differs from each drawn case."""
        given = self.relative_to if isinstance(self.relative_to, dict) else {}
        return {name: value for name, value in given.items() if name != "metric"}

    def divisor_of(self, metric: str) -> str:
        """Return the name of the metric by which this panel divides `metric`, if it draws ratios.

        The option `relative_to` picks a baseline case to divide by. The divisor is that case's own
        value of `metric`, unless the option names another metric.
        """
        return (isinstance(self.relative_to, dict) and self.relative_to.get("metric")) or metric

    def showing(self, metric: str) -> Self:
        return replace(self, y=self.y or (metric,))


@dataclass(frozen=True, kw_only=True)
class AxesPanel(PanelSpec):
    """The base class for a panel with an x axis and a y axis.

    Attributes
    ----------
    xscale, yscale : `linear` or `log`.
    xlabel, ylabel : the texts along the axes.
    xlim, ylim : the low and high ends of each axis.
    hline, vline : the positions of horizontal and vertical guide lines.
    """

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
    """A panel of curves of metrics against one setting. It is the default kind of panel."""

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
        """The names of the metrics that the option `stack` piles up, from the bottom to the top."""
        return SOURCES if self.stack == (ALL_SOURCES,) else self.stack

    @property
    def metrics(self) -> tuple[str, ...]:
        return self.stacked or super().metrics

    def showing(self, metric: str) -> Self:
        """Return the panel with `metric` as the one to draw, unless it has its own `y` or `stack`.

        A panel with a guide line of a given `slope` also gets log axes.
        """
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
        """Whether the panel draws quantiles or a median, and so needs each replicate's value."""
        return self.band is not None or "median" in self.center


@dataclass(frozen=True, kw_only=True)
class LearningPanel(LinePanel):
    """A panel of learning curves: a table's errors against the number of training rows.

    It shows the useful range of the errors, and a forecast beyond the table's own size.
    """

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
    """A panel that shows the metrics as a table of numbers."""

    kind = "table"


@dataclass(frozen=True, kw_only=True)
class HeatmapPanel(AxesPanel):
    """A panel that shows the limit of the metric `color` over the two settings `x` and `y`."""

    kind = "heatmap"
    x: str = option(VARIABLE, MISSING)
    y: str = option(VARIABLE, MISSING)
    color: str = option(MetricName(lambda: METRICS), "")
    colorlabel: str | None = option(Label())

    def showing(self, metric: str) -> Self:
        return replace(self, color=self.color or metric)


@dataclass(frozen=True, kw_only=True)
class ProfilePanel(PanelSpec):
    """A panel that draws a profile's column variances as images, one for each class of rows.

    `shape` is the size of the image into which the d variances are arranged.
    """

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

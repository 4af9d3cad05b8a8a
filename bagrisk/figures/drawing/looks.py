"""Choosing each series' colour, marker and dashes, and the legend entries that explain them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.lines import Line2D

from bagrisk.figures.content.chart import Naming, Panel, Series
from bagrisk.figures.drawing.canvas import colours, palette
from bagrisk.figures.drawing.style import GREY
from bagrisk.figures.drawing.symbols import metric_words, phrase

MARKERS = "osD^vP<X>"
MARKER_SIZES = {"o": 4.2, "s": 3.6, "D": 3.2}  # so that they look alike in size
SOLID = "-"
DASHES = [SOLID, (0, (4, 2)), (0, (6, 1.5, 1, 1.5)), (0, (2, 1)), (0, (8, 2))]
MOST_LEGEND_ENTRIES = 18
UNNAMED = "#333333"
BLANK = Line2D([], [], linestyle="none")  # the handle of a text that stands alone

Entries = dict[str, Line2D]  # a legend's handles, by their texts


@dataclass(frozen=True)
class Look:
    """The colour, marker and dashes with which one series is drawn."""

    colour: Any
    marker: str
    dashes: Any


class Looks:
    """The colours, markers and dashes of all the series in a figure's line panels.

    Series with the same name have the same colour in every panel, if there are enough colours.
    """

    def __init__(self, panels: Sequence[Panel], digits: int) -> None:
        self.panels, self.digits = panels, digits
        self.shares_colours = len(_hues(panels)) <= len(palette()) or (
            len({frozenset(_hues([panel])) for panel in panels}) == 1
        )

    def of(self, panel: Panel) -> list[Look]:
        """Return the colour, marker and dashes of each series in the panel, in order."""
        hues = _hues(self.panels if self.shares_colours else [panel])
        styles = list(
            dict.fromkeys(each.style for other in self._alike(panel) for each in other.series)
        )
        shades, looks = colours(len(hues) or 1), []
        for series in panel.series:
            naming, style = _hue(panel, series), styles.index(series.style)
            hue = hues.index(naming) if naming else 0
            colour = UNNAMED if hues and not naming else shades[hue]
            marker = MARKERS[(style if any(styles) else hue) % len(MARKERS)]
            looks.append(Look(colour, marker, DASHES[style % len(DASHES)]))
        return looks

    def legends(self) -> list[tuple[list[Panel], Entries]]:
        """Return as few legends as can serve the figure, each as its panels and its entries.

        Where panels share colours, no legend repeats a colour that an earlier one explains.
        """
        families: dict[object, list[Panel]] = {}
        for panel in self.panels:
            hues = None if self.shares_colours else tuple(_hues([panel]))
            families.setdefault((_styled_by(panel), hues), []).append(panel)
        legends, shown = [], set[str]()
        for panels in families.values():
            by_colour, by_style = self._entries(panels)
            if self.shares_colours:
                by_colour = {text: each for text, each in by_colour.items() if text not in shown}
                shown |= by_colour.keys()
            legends.append((panels, by_colour | by_style))
        return [(panels, entries) for panels, entries in legends if entries]

    def entries(self, panel: Panel) -> Entries:
        """Return the legend entries of one panel alone: its colours, and then its line styles."""
        by_colour, by_style = self._entries([panel])
        return by_colour | by_style

    def _alike(self, panel: Panel) -> list[Panel]:
        return [other for other in self.panels if _styled_by(other) == _styled_by(panel)]

    def _entries(self, panels: Sequence[Panel]) -> tuple[Entries, Entries]:
        by_colour: Entries = {}
        by_style: Entries = {}
        for panel in panels:
            for series, look in zip(panel.series, self.of(panel), strict=True):
                handle = Line2D([], [], color=look.colour, linestyle="none")
                handle = by_colour.setdefault(phrase(_hue(panel, series), self.digits), handle)
                if _styled_by(panel):
                    handle.set(linestyle="-", linewidth=3.5)
                    handle = Line2D([], [], color=GREY, linestyle="none")
                    handle = by_style.setdefault(phrase(series.style, self.digits), handle)
                if len(series.marks) or (len(series.curve) and not is_repeat(panel, series)):
                    handle.set_linestyle(look.dashes)
                if len(series.points):
                    handle.set(marker=look.marker, markersize=MARKER_SIZES.get(look.marker, 4))
        for handle in by_style.values():
            if handle.get_linestyle() == handle.get_marker() == "None":  # its curves are another's
                handle.set_linestyle("-")
        return _at_most(by_colour), _at_most(by_style)


def is_repeat(panel: Panel, series: Series) -> bool:
    """Return whether an earlier series in the panel has the same colour and the same curve.

    The earlier curve then serves both series.
    """
    for other in panel.series[: panel.series.index(series)]:
        if _hue(panel, other) != _hue(panel, series):
            continue
        ours, theirs = (each.curve["value"].to_numpy(float) for each in (series, other))
        has_same_x = other.curve["x"].equals(series.curve["x"])
        if has_same_x and np.allclose(ours, theirs, rtol=1e-9, atol=0, equal_nan=True):
            return True
    return False


def _hue(panel: Panel, series: Series) -> Naming:
    """Return the (name, value) pairs that decide a series' colour in the panel.

    They are the settings that set the series apart, plus its metric if the panel shows several.
    """
    metric = (("label", metric_words(series.metric)),)
    return series.naming + (metric if len(panel.metrics) > 1 else ())


def _hues(panels: Iterable[Panel]) -> list[Naming]:
    namings = (_hue(panel, series) for panel in panels for series in panel.series)
    return list(dict.fromkeys(filter(None, namings)))


def _styled_by(panel: Panel) -> frozenset[str]:
    return frozenset(name for series in panel.series for name, _ in series.style)


def _at_most(entries: Entries) -> Entries:
    """Return the legend entries that have a text, thinned evenly to `MOST_LEGEND_ENTRIES`.

    A last entry says how many were dropped, if any were.
    """
    texts = [text for text in entries if text]
    places = np.linspace(0, len(texts) - 1, min(len(texts), MOST_LEGEND_ENTRIES)).round()
    chosen = {texts[int(place)]: entries[texts[int(place)]] for place in places}
    if len(texts) > len(chosen):
        chosen[f"and {len(texts) - len(chosen)} more"] = BLANK
    return chosen

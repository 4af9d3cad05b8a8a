"""Making a figure's text fit: titles and labels are broken into lines, and ticks thinned."""

import warnings
from itertools import pairwise

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.text import Text

from bagrisk.figures.drawing.texts import fitted, is_math
from bagrisk.spec.values import Math

MOST_ROUNDS = 8


def settle_layout(figure: Figure, headings: dict[Axes, str], across: int) -> bool:
    """Lay out a figure of so many panels `across`, and fix it. False if its text does not fit."""
    engine = figure.get_layout_engine()
    assert engine is not None
    labels = {
        axis: _source(axis.label) for axes in figure.axes for axis in (axes.xaxis, axes.yaxis)
    }
    titles = {
        axes: axes.set_title(text, loc="left", parse_math=is_math(text))
        for axes, text in headings.items()
    }
    for axes, text in headings.items():  # a heading that is far too long would squeeze its panel
        _refit(titles[axes], text, figure.bbox.width / across)
    with warnings.catch_warnings(record=True) as collapses:
        warnings.filterwarnings("always", "constrained_layout not applied")
        for _ in range(MOST_ROUNDS):
            collapses.clear()
            engine.execute(figure)
            changes = [
                _refit(titles[axes], text, axes.bbox.width) for axes, text in headings.items()
            ]
            changes += [_refit(axis.label, text, _length(axis)) for axis, text in labels.items()]
            changes += map(_thin_ticks, labels)
            if not any(changes):
                break
    figure.set_layout_engine("none")
    box, slack = figure.get_tightbbox(), 0.01
    is_whole = min(box.p0) >= -slack and (box.p1 <= figure.get_size_inches() + slack).all()
    return bool(is_whole) and not collapses and not any(changes)


def _source(label: Text) -> str:
    return Math(label.get_text()) if label.get_parse_math() else label.get_text()


def _length(axis: Axis) -> float:
    return axis.axes.bbox.width if axis is axis.axes.xaxis else axis.axes.bbox.height


def _refit(drawn: Text, text: str, pixels: float) -> bool:
    """Whether it now takes more lines, and so more room."""
    figure = drawn.get_figure(root=True)
    assert figure is not None
    before = drawn.get_text()
    drawn.set_text(fitted(figure, text, pixels / figure.dpi, drawn))
    return drawn.get_text().count("\n") > before.count("\n")


def _thin_ticks(axis: Axis) -> bool:
    """If labels touch, numbers lose every other tick, and names turn upright. True if they did."""
    if not axis.axes.axison:
        return False
    low, high = sorted(axis.get_view_interval())
    ticks = zip(axis.get_majorticklocs(), axis.get_majorticklabels(), strict=False)
    shown = [(place, label) for place, label in ticks if low <= place <= high and label.get_text()]
    gap = axis.axes.figure.dpi / 72
    boxes = [label.get_window_extent().padded(gap) for _, label in shown]
    if not any(first.overlaps(second) for first, second in pairwise(boxes)):
        return False
    if any(character.isalpha() for _, label in shown for character in label.get_text()):
        is_turned = shown[0][1].get_rotation() == 90
        for _, label in shown:
            label.set(rotation=90, horizontalalignment="center")
        return not is_turned
    kept = shown[(len(shown) + 1) % 2 :: 2]  # the last may be ∞, and stays
    axis.set_ticks([place for place, _ in kept], [label.get_text() for _, label in kept])
    return True

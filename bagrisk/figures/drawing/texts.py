"""Text in a figure: plain or typeset, and made to fit by breaking lines and thinning ticks."""

import re
import textwrap
import warnings
from collections.abc import Iterable
from itertools import pairwise

from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.text import Text

from bagrisk.spec.values import Math

FORMULA = re.compile(r"(?<!\\)\$.*?(?<!\\)\$")
MOST_ROUNDS = 8


def is_math(text: str) -> bool:
    return isinstance(text, Math)


def typeset(legend: Legend, texts: Iterable[str]) -> Legend:
    """Make a legend typeset its mathematical labels as formulas, and return the legend.

    `texts` are the legend's labels, in order. The others among them are shown as plain text.
    """
    for drawn, text in zip(legend.get_texts(), texts, strict=True):
        drawn.set_parse_math(is_math(text))
    return legend


def joined(parts: Iterable[str | None], separator: str = ", ") -> str:
    """Join the texts that are not empty with `separator`.

    If any part is mathematics, so is the result, and dollar signs in the plain parts are escaped.
    """
    texts = [part for part in parts if part]
    if not any(map(is_math, texts)):
        return separator.join(texts)
    return Math(
        separator.join(text if is_math(text) else text.replace("$", r"\$") for text in texts)
    )


def wrapped(text: str, letters: float, most_lines: int | None = 3) -> str:
    """Return the text in lines of about `letters` characters. A formula is never broken.

    Plain text is cut short after `most_lines` lines.
    """
    width = max(int(letters), 4)
    if not is_math(text):
        return "\n".join(textwrap.wrap(text, width, max_lines=most_lines, placeholder=" …"))
    whole = FORMULA.sub(lambda formula: formula[0].replace(" ", "\0"), text)
    lines = textwrap.wrap(whole, width, break_long_words=False, break_on_hyphens=False)
    return Math("\n".join(lines).replace("\0", " "))


def fitted(figure: Figure, text: str, inches: float, like: Text) -> str:
    """Return the text in the longest lines that fit in `inches`, in the font of `like`."""
    probe = Text(fontproperties=like.get_fontproperties(), parse_math=is_math(text), figure=figure)
    letters = float(len(text))
    while True:
        probe.set_text(lines := wrapped(text, letters, None))
        excess = probe.get_window_extent().width / figure.dpi / max(inches, 0.01)
        if excess <= 1 or letters <= 4:
            return lines
        letters = min(letters - 1, letters / excess * 1.05)


def settle_layout(figure: Figure, headings: dict[Axes, str], across: int) -> bool:
    """Give each panel its heading, lay the figure out for good, and return whether its text fits.

    `across` is the number of panels in a row.
    """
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
    """Set `drawn` to `text`, wrapped to a width in `pixels`. Return whether it gained lines."""
    figure = drawn.get_figure(root=True)
    assert figure is not None
    before = drawn.get_text()
    drawn.set_text(fitted(figure, text, pixels / figure.dpi, drawn))
    return drawn.get_text().count("\n") > before.count("\n")


def _thin_ticks(axis: Axis) -> bool:
    """Separate an axis's tick labels if they touch, and return whether anything changed.

    An axis of numbers loses every other tick. Labels with letters are turned upright instead.
    """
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

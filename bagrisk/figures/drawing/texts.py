"""Text in a figure: plain or typeset, and broken into lines that fit."""

import re
import textwrap
from collections.abc import Iterable

from matplotlib.figure import Figure
from matplotlib.text import Text

from bagrisk.spec.values import Math

FORMULA = re.compile(r"(?<!\\)\$.*?(?<!\\)\$")


def is_math(text: str) -> bool:
    return isinstance(text, Math)


def joined(parts: Iterable[str | None], separator: str = ", ") -> str:
    """The parts that are not empty. Beside a typeset one, plain dollar signs are escaped."""
    texts = [part for part in parts if part]
    if not any(map(is_math, texts)):
        return separator.join(texts)
    return Math(
        separator.join(text if is_math(text) else text.replace("$", r"\$") for text in texts)
    )


def wrapped(text: str, letters: float, most_lines: int | None = 3) -> str:
    """In lines of about so many letters. A formula is never broken."""
    width = max(int(letters), 4)
    if not is_math(text):
        return "\n".join(textwrap.wrap(text, width, max_lines=most_lines, placeholder=" …"))
    whole = FORMULA.sub(lambda formula: formula[0].replace(" ", "\0"), text)
    lines = textwrap.wrap(whole, width, break_long_words=False, break_on_hyphens=False)
    return Math("\n".join(lines).replace("\0", " "))


def fitted(figure: Figure, text: str, inches: float, like: Text) -> str:
    """In the longest lines that are no wider than that, in the font of the text `like`."""
    probe = Text(fontproperties=like.get_fontproperties(), parse_math=is_math(text), figure=figure)
    letters = float(len(text))
    while True:
        probe.set_text(lines := wrapped(text, letters, None))
        excess = probe.get_window_extent().width / figure.dpi / max(inches, 0.01)
        if excess <= 1 or letters <= 4:
            return lines
        letters = min(letters - 1, letters / excess * 1.05)

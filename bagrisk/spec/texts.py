"""The kinds of value for a figure's labels and colours.

Matplotlib is slow to load, so it is imported only when a colour or some TeX must be checked.
"""

import re
from typing import TYPE_CHECKING

from bagrisk.spec.kinds import Schema, Text, check_keys, mapping_schema
from bagrisk.spec.values import Math

if TYPE_CHECKING:
    from bagrisk.files.documents import Entry


class Label(Text):
    """The kind of value for text in a figure: plain text, or {math: TeX} to be typeset.

    TeX with no dollar signs is treated as mathematics throughout.
    """

    def read(self, entry: "Entry") -> str:
        if not isinstance(entry.value, dict) or not entry.value:
            return super().read(entry)
        from matplotlib.mathtext import MathTextParser

        check_keys(entry.value, ["math"])
        written = super().read(entry.value["math"])
        # In double quotes, \theta begins with a tab, \nu with a new line, and \Phi with U+2029.
        after_breaks = re.findall(r"\n([a-z]+)", written)
        if re.search(r"[\t\u2028\u2029]", written) or any(
            _is_symbol(f"n{word}") for word in after_breaks
        ):
            raise entry.place.error(
                "a backslash here has been read as an escape, as \\t is for a tab; write it in "
                "single quotes, or in Python as r'...'"
            )
        source = " ".join(written.split())
        markup = Math(source if "$" in source.replace(r"\$", "") else f"${source}$")
        try:
            MathTextParser("path").parse(markup)
        except (ValueError, RecursionError) as error:
            cause = str(error).strip().rpartition("\n")[2].partition(": ")[2].partition("  (at")[0]
            raise entry.place.error(
                f"Matplotlib cannot typeset this: {cause or 'it is malformed'}"
            ) from None
        return markup

    def schema(self) -> Schema:
        typeset = mapping_schema({"math": super().schema()}) | {"required": ["math"]}
        return {"anyOf": [super().schema(), typeset]}


def _is_symbol(name: str) -> bool:
    from matplotlib.mathtext import MathTextParser

    try:
        MathTextParser("path").parse(f"$\\{name}$")
    except ValueError:
        return False
    return True


class Colour(Text):
    """The kind of value that is any colour that Matplotlib knows."""

    def read(self, entry: "Entry") -> str:
        from matplotlib.colors import is_color_like

        if not is_color_like(text := super().read(entry)):
            raise entry.refuse(self.allowed())
        return text

    def allowed(self) -> str:
        return "a colour, such as black or '#0072B2' (in quotes)"

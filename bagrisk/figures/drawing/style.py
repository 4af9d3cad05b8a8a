"""Matplotlib's settings for a figure, and the fonts that its text needs."""

import re
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import matplotlib.style
from cycler import cycler
from matplotlib import font_manager, rcParams
from matplotlib.colors import to_hex
from matplotlib.ft2font import FT2Font

from bagrisk.core.errors import excerpt, suggestion
from bagrisk.files.text import check_readable, read_text
from bagrisk.spec.figure import FigureSpec

Style = Mapping[str, Any]
Tell = Callable[[str], None]

# Okabe and Ito's palette without its yellow, which is faint on white; then five of Paul Tol's.
PALETTE = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
PALETTE += ["#882255", "#999933", "#332288", "#44AA99", "#999999"]
GREY = "#555555"
USUAL: Style = {
    "font.size": 9,
    "axes.titlesize": "medium",
    "figure.titlesize": "large",
    "legend.fontsize": "small",
    "legend.frameon": False,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.top": False,
    "axes.spines.right": False,
    "lines.linewidth": 1.3,
    "lines.markersize": 4,
    "lines.markeredgewidth": 0.9,
    "figure.dpi": 160,
    "pdf.fonttype": 42,  # journals refuse Type 3
    "ps.fonttype": 42,
    "svg.hashsalt": "bagrisk",
}
# No style may change these: the size is exact, and users' text stays text.
FIXED: Style = {"savefig.bbox": "standard", "text.parse_math": False, "figure.autolayout": False}
# Both come with Matplotlib, so they look the same on any machine. STIX matches Times.
FONTS = {
    "sans": {"font.family": ["DejaVu Sans"], "mathtext.fontset": "dejavusans"},
    "serif": {"font.family": ["STIXGeneral", "DejaVu Serif"], "mathtext.fontset": "stix"},
}
SIZED = ("axes.title", "axes.label", "figure.title", "legend.font", "xtick.label", "ytick.label")
GENERIC = ("serif", "sans-serif", "monospace", "cursive", "fantasy")
MOST_STYLE_BYTES = 1_000_000


def style_of(figure: FigureSpec) -> Style:
    """Return the Matplotlib settings for a figure.

    The figure's `mplstyle` file overrides bagrisk's defaults, and its `font`, `font_size` and
    `colors` override both.
    """
    style = dict(USUAL)
    if figure.size:
        style["figure.dpi"] = 300 if max(figure.size) <= 10 else 160
    style |= (own := _read_style(figure) if figure.mplstyle else {})
    if figure.font:
        style |= FONTS[figure.font]
    if figure.font_size:
        style |= {"font.size": figure.font_size} | {f"{name}size": "medium" for name in SIZED}
    if figure.colors:
        # C0 and C1 name colours of the style's own cycle, or else of Matplotlib's.
        with matplotlib.style.context(["default", own]):
            style["axes.prop_cycle"] = cycler(
                color=[
                    to_hex(each) if re.fullmatch(r"C\d+", each) else each for each in figure.colors
                ]
            )
    return style


def _read_style(figure: FigureSpec) -> dict[str, Any]:
    path, place = figure.mplstyle, figure.place.inside("mplstyle")
    assert path is not None
    if not path.exists() and path.name in (named := {"default": {}, **matplotlib.style.library}):
        return {str(key): value for key, value in named[path.name].items()}
    check_readable(path, MOST_STYLE_BYTES)
    text = read_text(path)
    # Matplotlib would pass over a misspelt key, and reads only UTF-8.
    for key in re.findall(r"^[ \t]*([^#:\s][^#:\n]*?)\s*(?::|#|$)", text, re.MULTILINE):
        if key not in rcParams:
            hint = suggestion(key, rcParams)
            raise place.error(f"{path}: {excerpt(key)} is no setting of Matplotlib's{hint}")
    with TemporaryDirectory() as folder:
        (copy := Path(folder, path.name)).write_text(text, encoding="utf-8")
        try:
            style = dict(matplotlib.rc_params_from_file(copy, True, use_default_template=False))
        except ValueError as error:
            raise place.error(f"{path}: {error}") from None
    if style.get("text.usetex"):
        raise place.error(f"{path}: text.usetex would run LaTeX on your text; use {{math: ...}}")
    return {key: value for key, value in style.items() if not key.startswith("backend")}


def current_style() -> Style:
    """Return Matplotlib's current settings, except for the back end.

    Reading the back end would import pyplot and make it pick one.
    """
    return {key: rcParams[key] for key in rcParams if key != "backend"}


@contextmanager
def styled(text: str, tell: Tell, style: Style = USUAL) -> Iterator[None]:
    """Open a block in which figures are drawn in `style`, whatever the caller's own settings are.

    Fonts are chosen to cover all the characters of `text`. Notes on missing fonts go to `tell`.
    """
    with matplotlib.style.context(["default", {**style, **FIXED}]), without_glyph_warnings():
        if absent := [family for family in rcParams["font.family"] if _font(family) is None]:
            # A generic family, such as serif, stands for a list of fonts.
            names = current_style()[f"font.{absent[0]}"][:1] if absent[0] in GENERIC else absent
            tell(f"The font {', '.join(names or absent)} is not installed, so figures use another.")
        rcParams["font.family"], missing = _families_for(text)
        if missing:
            characters = excerpt("".join(sorted(missing)))
            tell(f"No installed font has {characters}, so figures show boxes there.")
        yield


@contextmanager
def without_glyph_warnings() -> Iterator[None]:
    """Open a block that silences Matplotlib's warnings about characters that a font lacks.

    Matplotlib would repeat one for each character and each drawing. `styled` gives one note.
    """
    with warnings.catch_warnings():
        warnings.filterwarnings(
            "ignore", r"Glyph \d+ .*missing|Matplotlib currently does not support"
        )
        yield


def _families_for(text: str) -> tuple[list[str], set[str]]:
    """Return the font families that `text` needs, and the characters that no installed font has.

    The style's own families come first, and then installed ones that fill their gaps.
    """
    families = list(dict.fromkeys([*filter(_font, rcParams["font.family"]), "DejaVu Sans"]))
    missing = {character for character in text if character.isprintable()}
    # The font of last resort has a box for every character.
    installed = sorted(
        {font.name for font in font_manager.fontManager.ttflist} - {"Last Resort High-Efficiency"}
    )
    for family in [*families, *installed]:
        if not missing:
            break
        characters = font.get_charmap() if (font := _font(family)) else {}
        if found := {character for character in missing if ord(character) in characters}:
            families, missing = list(dict.fromkeys([*families, family])), missing - found
    return families, missing


def _font(family: str) -> FT2Font | None:
    """Return the font of a family, or None if it is not installed or has only bitmaps."""
    with suppress(ValueError, OSError, RuntimeError):
        wanted = font_manager.FontProperties(family=[family])
        return font_manager.get_font(font_manager.findfont(wanted, fallback_to_default=False))
    return None

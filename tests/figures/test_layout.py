"""No text is cut off or overlaps other text, and no legend covers data."""

import io
import re
from itertools import combinations
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from matplotlib.legend import Legend
from matplotlib.text import Text
from PIL import Image

import bagrisk
from bagrisk.figures.drawing.canvas import saved
from bagrisk.spec.experiments import bundled
from bagrisk.study import measuring

pytestmark = pytest.mark.filterwarnings(
    "error:.*(too small|font|would cover):bagrisk.core.errors.Note"
)

BASE = {"gamma": [0.1, 0.3, 2, 8], "n": 100}
LONG = "a label that goes on for much longer than any sensible author would let it, number "
TWELVE = {"theta": [0.2, 0.4, 0.6, 0.8], "ridge": [0.01, 0.1, 0.4472135955]}
SIX = [{"y": y} for y in ("risk", "bias", "variance", "norm2", "train_error", "ridge_distance2")]
LABELLED = [{"label": f"{LONG}{bags}", "bags": bags} for bags in (1, 2, 5)]
PAPER = {"size": [3.3, 2.5], "font": "serif", "font_size": 8, "legend": "inside", "footer": False}
AWKWARD = {
    "twelve series": TWELVE,
    "twelve series, inside": TWELVE | {"figure": {"legend": "inside", "size": [7, 5]}},
    "twelve series, narrow": TWELVE | {"figure": {"size": 3.3}},
    "six panels": TWELVE | {"plot": SIX},
    "six small panels": {"bags": [1, 5], "plot": SIX, "figure": {"size": [6.5, 4], "columns": 3}},
    "long labels": {"title": LONG * 2, "cases": LABELLED},
    "long everything": {
        "cases": LABELLED,
        "plot": [{"title": LONG * 2, "xlabel": LONG, "ylabel": LONG}] * 2,
        "figure": {"footer": LONG * 2},
    },
    "a column of a paper": {"bags": [1, 10, "inf"], "figure": PAPER},
    "large type": {"bags": [1, 5], "figure": {"font_size": 18, "size": [6, 5]}},
    "names on the axis": {
        "gamma": 2,
        "sampling": ["bernoulli", "subsample", "multinomial", "orthogonal", "exponential", "none"],
        "figure": {"size": [3.3, 3]},
    },
    "colours of their own": {
        "theta": {"from": 0.1, "to": 0.8, "points": 8},
        "bags": [1, 2],
        "cases": [{"r": 1}, {"r": 2, "theta": {"from": 0.15, "to": 0.85, "points": 8}}],
        "plot": [{"x": "gamma", "where": {"r": r}, "style": "bags"} for r in (1, 2)],
    },
}


@pytest.fixture
def coarse_curves():
    """A legend must keep off the curves as users get them."""


@pytest.fixture(autouse=True)
def sketchily(monkeypatch):
    """Only the layout matters here, so the replicates are made up."""

    def measure(cases, runner, given_x):
        scatter, suffixes = np.array([0.9, 1, 1.1]), ("", measuring.GIVEN_X)
        return {
            case: {
                metric + suffix: min(case.theory.metrics.get(metric, 0.01), 1e3) * scatter
                for metric in case.simulation.metrics
                for suffix in suffixes
            }
            for case in cases
        }

    monkeypatch.setattr(measuring, "measure", measure)


def drawn_texts(figure, monkeypatch):
    """Every text that really reaches the page, with its box in pixels; and the page."""
    texts, draw = {}, Text.draw

    def record(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text().strip():
            texts[text] = text.get_window_extent(renderer)

    with monkeypatch.context() as patch:
        patch.setattr(Text, "draw", record)
        return texts, pixels(figure)


def pixels(figure):
    content = io.BytesIO()
    figure.savefig(content, format="rgba")
    width, height = (figure.get_size_inches() * figure.dpi + 1e-6).astype(int)
    return np.frombuffer(content.getvalue(), np.uint8).reshape(height, width, 4)[::-1]


def check_layout(figure, monkeypatch):
    legends = figure.findobj(Legend)
    texts, _ = drawn_texts(figure, monkeypatch)
    for text, box in texts.items():
        assert figure.bbox.padded(0.5).contains(*box.p0), text
        assert figure.bbox.padded(0.5).contains(*box.p1), text
    for (first, one), (second, other) in combinations(texts.items(), 2):
        assert not one.padded(-0.5).overlaps(other), (first, second)
    for legend in legends:
        box = legend.get_window_extent()
        if legend.axes is None:
            assert not box.count_overlaps([axes.bbox for axes in figure.axes])
            continue
        legend.set_visible(False)
        left, bottom, right, top = box.extents.astype(int)
        assert (pixels(figure)[bottom:top, left:right] == 255).all()


@pytest.mark.slow
@pytest.mark.parametrize("name", bundled())
def test_each_bundled_experiment(name, monkeypatch):
    check_layout(bagrisk.plot(name), monkeypatch)


@pytest.mark.slow
@pytest.mark.parametrize("name", AWKWARD)
def test_each_awkward_case(name, monkeypatch):
    check_layout(bagrisk.plot(BASE | AWKWARD[name]), monkeypatch)


def test_a_long_heading_leaves_its_panel_wide():
    figure = bagrisk.plot(BASE | AWKWARD["long everything"])
    assert figure.axes[0].get_position().width > 0.35
    assert "0.5" in [label.get_text() for label in figure.axes[0].get_xticklabels()]


def test_panels_share_one_legend_with_rounded_numbers(monkeypatch):
    figure = bagrisk.plot(BASE | {"ridge": [0.1, 0.4472135955], "plot": SIX[:3]})
    texts = [text.get_text() for text in drawn_texts(figure, monkeypatch)[0]]
    assert (texts.count("λ = 0.1"), texts.count("λ = 0.4472"), texts.count("theory")) == (1, 1, 1)
    assert min(axes.bbox.y0 for axes in figure.axes) < 0.25 * figure.bbox.height


def test_rounding_keeps_series_apart_and_settings_read_as_words(monkeypatch):
    spec = {"ridge": [0.100001, 0.100002], "covariance": {"eigenvalues": [2, 1], "rotate": True}}
    texts = " | ".join(
        one.get_text() for one in drawn_texts(bagrisk.plot(BASE | spec), monkeypatch)[0]
    )
    assert "λ = 0.100001" in texts and "λ = 0.100002" in texts
    assert "eigenvalues 2 and 1 (rotated)" in texts and "{" not in texts


def test_a_figure_has_exactly_its_size_and_its_type(monkeypatch):
    figure = bagrisk.plot(BASE | {"bags": [1, 5], "figure": PAPER, "title": "A title"})
    with matplotlib.rc_context({"savefig.bbox": "tight", "pdf.fonttype": 3}):
        pdf, png = saved(figure, "pdf"), saved(figure, "png")
    assert re.search(rb"/MediaBox \[ 0 0 237.6 180 \]", pdf)
    assert b"STIXGeneral" in pdf and b"/Type3" not in pdf
    assert Image.open(io.BytesIO(png)).size == (990, 750)
    assert {text.get_fontsize() for text in drawn_texts(figure, monkeypatch)[0]} == {8}
    (key,) = figure.legends  # the legend itself is inside
    assert figure.axes[0].get_legend() and "threshold" in [t.get_text() for t in key.get_texts()]


def test_the_panel_keys_reach_the_axes():
    panel = {"xlim": [0.2, 1], "hline": [0.5, 2], "vline": 0.3, "xlabel": {"math": r"\phi"}}
    figure = bagrisk.plot(BASE, plot=panel, figure={"colors": "red", "legend": "none"})
    (axes,) = figure.axes
    assert (axes.get_xlim(), axes.get_xlabel()) == ((0.2, 1), r"$\phi$")
    assert axes.xaxis.label.get_parse_math()
    ends = [line.get_xydata().tolist() for line in axes.lines[:3]]
    assert ends == [[[0, 0.5], [1, 0.5]], [[0, 2], [1, 2]], [[0.3, 0], [0.3, 1]]]
    assert axes.lines[3].get_color() == "red" and not figure.legends


def test_a_style_file_lies_between_the_defaults_and_the_keys(folder):
    text = "# café\nfont.size: 6\naxes.grid: True\nsavefig.bbox: tight\n"
    Path("my.mplstyle").write_text(text, encoding="utf-16")
    figure = bagrisk.plot(BASE, figure={"mplstyle": "my.mplstyle", "font_size": 7, "size": [4, 3]})
    assert figure.axes[0].get_xgridlines()[0].get_visible()
    assert figure.axes[0].xaxis.label.get_fontsize() == 7
    assert Image.open(io.BytesIO(saved(figure, "png"))).size == (1200, 900)


@pytest.mark.parametrize(
    ("keys", "style", "message"),
    [
        ({"title": {"math": r"\nosuch"}}, "", "title: Matplotlib cannot typeset this.*nosuch"),
        ({"figure": {"colors": ["red", "rde"]}}, "", "'rde' is not allowed; give a colour"),
        ({"figure": {"sise": 3}}, "", "did you mean size"),
        ({"figure": {"mplstyle": "s"}}, "font.sise: 3", "did you mean font.size"),
        ({"figure": {"mplstyle": "s"}}, "font.size: big", "font.size"),
        ({"figure": {"mplstyle": "s"}}, "text.usetex: True", "would run LaTeX"),
        ({"plot": {"band": [0.9, 0.1]}}, "", "two quantiles in order"),
        ({"plot": {"center": "median", "relative_to": {"bags": 2}}}, "", "one of means"),
    ],
)
def test_a_bad_key_is_refused_by_name(folder, keys, style, message):
    Path("s").write_text(style)
    with pytest.raises(bagrisk.InputError, match=message):
        bagrisk.plot(BASE | keys)


def test_text_falls_back_to_a_font_that_has_it_or_gets_one_note():
    bagrisk.plot(BASE, title="⏦ is in STIX, and not in DejaVu").savefig(io.BytesIO())
    with pytest.warns(bagrisk.Note) as notes:
        bagrisk.plot(BASE, title="\U0001b170\U0001b171", label="\U0001b170").savefig(io.BytesIO())
    assert len(notes) == 1 and "No installed font has" in str(notes[0].message)


@pytest.mark.slow
def test_what_cannot_fit_gets_a_note():
    with pytest.warns(bagrisk.Note, match="too small"):
        bagrisk.plot(BASE | TWELVE, figure={"size": [1.5, 1.2]})
    crowded = {"plot": {"ylim": [0, 1.5]}, "figure": {"legend": "inside", "size": [3.3, 3.5]}}
    with pytest.warns(bagrisk.Note, match="stands below"):
        assert bagrisk.plot(BASE | TWELVE | crowded).legends

"""Figures of a user's own study: their points, guides, texts and styles; and messages."""

import logging
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_hex
from matplotlib.image import imread
from matplotlib.text import Text
from pytest import approx

import bagrisk
from bagrisk.cli import console
from bagrisk.commands import run
from bagrisk.figures.content import heatmaps
from bagrisk.figures.content.build import make_chart
from bagrisk.figures.content.layout import plan_layouts
from tests.scenarios import study_of

CURVES = {"gamma": [0.1, 4], "bags": [1, 5], "simulate": False}
MAP = {"gamma": 2, "theta": [0.1, 1], "ridge": [0.1, 1], "simulate": False}


def texts_of(figure):
    return [text.get_text() for text in figure.findobj(Text) if text.get_text()]


@pytest.mark.parametrize("tex", [r"\nu = \theta", r"\nu", r"\theta", r"\Phi", r"\beta", r"\gamma"])
def test_tex_in_double_quotes_is_refused_with_the_remedy(cli, tex):
    Path("s.yaml").write_text(f'gamma: 2\ntitle: {{math: "{tex}"}}\n')
    assert "quotes" in cli("theory s.yaml --dry-run", status=2).stderr
    Path("s.yaml").write_text(f"gamma: 2\ntitle:\n  math: |\n    ${tex}$\n    and more\n")
    cli("theory s.yaml --dry-run")


def test_colours_of_matplotlib_s_cycle():
    lines = bagrisk.plot(CURVES, figure={"colors": ["C0", "C1"]}).axes[0].lines
    assert {"#1f77b4", "#ff7f0e"} <= {to_hex(line.get_color()) for line in lines}


def test_a_style_by_its_name():
    assert (
        to_hex(bagrisk.plot(CURVES, figure={"mplstyle": "ggplot"}).axes[0].get_facecolor())
        == "#e5e5e5"
    )


@pytest.mark.parametrize(
    "style", ["font.family: Nowhere Sans", "font.family: serif\nfont.serif: Nowhere Sans"]
)
def test_a_font_that_is_not_installed_gets_one_note(folder, caplog, style):
    Path("my.mplstyle").write_text(style)
    with (
        caplog.at_level(logging.WARNING),
        pytest.warns(bagrisk.Note, match="Nowhere Sans") as notes,
    ):
        bagrisk.plot(CURVES, figure={"mplstyle": "my.mplstyle"}).savefig("f.png")
    assert len(notes) == 1 and not caplog.records


def test_a_member_and_its_formula_are_one_series(cli):
    Path("my.py").write_text("def fit(X, y, w): return X[0]\ndef law(gamma): return 7 * gamma\n")
    flags = "--plugin my.py --member fit --formula law --gamma 0.5,1 --label mine"
    flags += " --n 20 --bags 1 --reps 2"
    cli(f"plot {flags} --out out")
    figure = pd.read_csv("out/figure.csv")
    assert set(figure["series"]) == {"mine"} and set(figure["source"]) == {"formula", "simulation"}
    header, row = cli(f"simulate {flags} --out out").stdout.partition(":\n")[2].splitlines()[:2]
    assert dict(zip(header.split(), row.split(), strict=False))["theory_risk"] == "3.5"


def test_letters_and_the_colour_bar_s_label():
    panels = [
        {"title": "(a)"},
        {"kind": "heatmap", "x": "theta", "y": "ridge", "colorlabel": "mine"},
    ]
    texts = texts_of(bagrisk.plot(MAP, plot=panels))
    assert {"(a)", "(b)", "mine"} <= {*texts} and not any("least 0" in text for text in texts)
    assert "(b)" not in texts_of(bagrisk.plot(MAP, plot=panels, figure={"letters": False}))


def test_a_figure_with_no_footer_still_explains_its_marks():
    spec = {"n": 40, "gamma": [0.2, 0.61, 2], "theta": 0.6, "reps": 3}
    look = {"legend": "inside", "footer": False}
    assert {"threshold", "too near it"} <= {*texts_of(bagrisk.plot(spec, figure=look))}
    assert "theory" not in texts_of(bagrisk.plot(spec, gamma=[2, 3], figure=look))


@pytest.mark.parametrize(
    ("plot", "settings", "accuracy"),
    [
        (
            {"x": "theta", "y": "column_share"},
            {"column_share": [0.1, 1], "ridge": 0, "bags": 10},
            0.01,
        ),
        ({"x": "theta", "y": "ridge"}, {"bags": 10}, 0.002),
    ],
)
def test_a_heat_map_is_right_between_its_cells(monkeypatch, plot, settings, accuracy):
    monkeypatch.setattr(heatmaps, "SIDE", 21)
    study = study_of(MAP | settings, plot={"kind": "heatmap", **plot})
    x, y, values = make_chart(study, plan_layouts(study, print), {}).panels[0].surface
    assert len(x) > 120
    line = [
        study.cases[0].moved_to({"theta": x[77], plot["y"]: each}).theory.metrics["risk"]
        for each in y
    ]
    assert values[:, 77] == approx(line, accuracy)


def test_the_comparison_follows_figure_and_writes_settings_in_words(cli, monkeypatch):
    drawn, draw = [], run.draw_comparison
    monkeypatch.setattr(
        run, "draw_comparison", lambda *given: drawn.append(draw(*given)) or drawn[0]
    )
    Path("s.yaml").write_text(
        "n: 60\ngamma: 2\nwithin: 0.2\ncovariance: [identity, {ar1: 0.5}]\n"
        "figure: {size: 3.3, font_size: 7}\n"
    )
    cli("compare s.yaml")
    assert "AR(1) with ρ = 0.5" in texts_of(drawn[0])
    assert imread("outputs/s/comparison.png").shape[1] == 990
    assert drawn[0].axes[0].xaxis.label.get_fontsize() == 7


@pytest.mark.usefixtures("blank_figures")
def test_each_stage_of_the_work_is_named(cli, monkeypatch):
    monkeypatch.setattr(console, "SECONDS_BETWEEN_LOG_LINES", -1)
    log = cli("simulate --n 60 --gamma 2 --bags 1 --reps 3 --within 0.2").stderr
    stages = {
        line.partition(":")[0].partition(",")[0] for line in log.splitlines() if "% done" in line
    }
    assert stages >= {"Simulating", "Round 1", "Round 2"}


@pytest.mark.parametrize(
    "settings", [{"sampling": "multinomial", "theta": 1}, {"gamma": None}, {"n": 2}]
)
def test_with_no_spec_an_error_names_no_file(settings):
    with pytest.raises(bagrisk.InputError, match=r"^(theta|gamma): ") as error:
        bagrisk.simulate(**settings)
    assert "default" not in str(error.value)


def test_a_user_s_own_points(cli):
    Path("mine.csv").write_text("note;ratio;error\na;0,5;2,5\nb;2;\nc;3;1\n")
    Path("s.yaml").write_text(
        "gamma: [0.1, 4]\nsimulate: false\n"
        "plot: {points: {file: mine.csv, x: ratio, y: error, label: $5}}\n"
    )
    cli("plot s.yaml")
    points = pd.read_csv("outputs/s/figure.csv").query("source == 'points'")
    assert points[["series", "x", "value"]].to_numpy().tolist() == [["$5", 0.5, 2.5], ["$5", 3, 1]]
    Path("mine.csv").write_text("ratio,eror\n1,2\n")
    assert "did you mean eror" in cli("plot s.yaml", status=2).stderr
    own = {"file": pd.DataFrame({"a": [1], "b": [2]}), "x": "a", "y": "b", "label": "theirs"}
    texts = texts_of(bagrisk.plot(CURVES, plot={"points": own}))
    assert "theirs" in texts and "simulation ± s.e." not in texts


@pytest.mark.parametrize("name", ["bags", "params.t"])
def test_a_where_that_is_given_beside_its_setting_is_kept(name):
    spec = {"n": 20, "gamma": [0.2, 0.3], "reps": 2, "member": lambda X, y, w, t: t * X[0]}
    spec |= {"params": {"t": 1}}
    sweep = {"bags": [1, 2]} if name == "bags" else {"params": {"t": [1, 2]}}
    plot = [{"x": "gamma", "where": {name: value}} for value in (1, 2)]

    def series_in_each(figure):
        return [len(axes.containers) for axes in figure.axes]

    assert series_in_each(bagrisk.plot(spec, plot=plot, **sweep)) == [1, 1]
    assert series_in_each(bagrisk.plot(spec | {"plot": plot}, **sweep)) == [2, 2]  # as a flag does


def test_the_error_bars_of_a_negative_metric_are_whole():
    def gain(y):
        return y[0] - 1

    spec = {"n": 20, "gamma": 0.2, "reps": 9, "metrics": [gain], "plot": {"y": "gain"}}
    row, (axes,) = bagrisk.simulate(spec).iloc[0], bagrisk.plot(spec).axes
    assert axes.get_ylim()[0] < row["gain"] - row["gain_se"] < row["gain"] < 0


def test_guides_beside_one_series_keep_apart():
    spec = {"gamma": [0.1, 0.5], "simulate": False, "plot": {"slope": [1, 2], "ylim": [0.01, 9]}}
    first, second = (text.get_window_extent() for text in bagrisk.plot(spec).axes[0].texts)
    assert not first.overlaps(second)


def test_a_parameter_that_counts_has_whole_ticks():
    spec = {"gamma": 1, "simulate": False, "formula": lambda k: k, "params": {"k": [0, 1, 2]}}
    assert all(tick % 1 == 0 for tick in bagrisk.plot(spec).axes[0].get_xticks())


def test_a_guide_has_its_slope():
    axes = bagrisk.plot({"d": 5, "n": [50, 5000], "simulate": False}, plot={"slope": -1.5}).axes[0]
    (guide,) = [line for line in axes.lines if line.get_transform() is axes.transAxes]
    x, y = np.log((axes.transAxes - axes.transData).transform(guide.get_xydata())).T
    assert np.diff(y) / np.diff(x) == approx([-1.5]) and "slope −1.5" in texts_of(axes)
    with pytest.raises(bagrisk.InputError, match="it needs log axes"):
        bagrisk.plot(CURVES, plot={"slope": 1, "yscale": "linear"})


def test_a_formula_with_no_value_between_the_cases_gets_marks():
    study = study_of(CURVES, gamma=2, formula=lambda bags: {1: 3.0, 5: 2.0}[bags])
    _, formula = make_chart(study, plan_layouts(study, print), {}).panels[0].series
    assert formula.curve.empty and formula.marks["value"].tolist() == [3, 2]

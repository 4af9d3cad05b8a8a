"""What figures show, through `figure.csv` and the drawn axes."""

import io
from math import inf
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.colors import to_rgb
from matplotlib.image import imread
from pytest import approx

import bagrisk
from bagrisk.commands import run as commands
from bagrisk.figures.drawing.canvas import saved
from bagrisk.figures.drawing.curves import THIN


@pytest.fixture
def coarse_curves():
    """These tests look at curves as users get them."""


@pytest.fixture
def plot(cli, monkeypatch):
    """The figure's table, and the figure as it was saved."""
    drawn = []
    monkeypatch.setattr(commands, "saved", lambda f, kind: drawn.append(f) or saved(f, kind))

    def run(spec, flags=""):
        Path("s.yaml").write_text(spec)
        cli(f"plot s.yaml {flags}")
        return pd.read_csv("outputs/s/figure.csv"), drawn[-1]

    return run


def source(table, name):
    return table[table["source"] == name]


def test_a_curve_is_dense_and_broken_at_the_threshold(plot):
    table, drawn = plot("n: 100\ngamma: [0.1, 0.62, 5]\ntheta: 0.6\nreps: 3")
    curve = source(table, "theory").set_index("x")["value"]
    assert len(curve) > 200
    assert curve[curve == inf].index.tolist() == source(table, "threshold")["x"].tolist() == [0.6]
    above = curve[curve.index > 0.6]
    assert above.to_numpy() == approx(1 - 0.6 / above.index + 0.6 / (above.index - 0.6))
    assert source(table, "simulation")["near_threshold"].tolist() == [False, True, False]
    assert drawn.axes[0].get_ylim()[1] < 20


def inks_along(figure, curve, low, high):
    """The share of red, lime, blue and white among the pixels along that part of a curve."""
    image = imread(io.BytesIO(saved(figure, "png")))[::-1, :, :3]
    x = np.geomspace(low, high, 1000)
    places = np.column_stack([x, np.interp(x, curve["x"], curve["value"])])
    columns, rows = figure.axes[0].transData.transform(places).astype(int).T
    inks = np.array([to_rgb(name) for name in ("red", "lime", "blue", "white")])
    nearest = np.linalg.norm(image[rows, columns, None] - inks, axis=2).argmin(axis=1)
    return np.bincount(nearest, minlength=4) / len(x)


IN_PURE_INKS = "simulate: false\nfigure: {colors: [red, lime, blue], size: [6, 4]}\n"


def test_equal_curves_share_one_unbroken_line(plot):
    """Below the threshold the risk of least squares is all variance, whatever the signal."""
    spec = "gamma: [0.1, 5]\nsampling: none\nr: [1, 2, 3]\nplot: {x: gamma}\n"
    table, drawn = plot(IN_PURE_INKS + spec)
    top = source(table, "theory").query("series == 'r = 3'")
    assert inks_along(drawn, top, 0.1, 0.7) == approx([1 / 3, 1 / 3, 1 / 3, 0], abs=0.05)
    assert inks_along(drawn, top, 2, 4.9).tolist() == [0, 0, 1, 0]
    assert (
        len({line.get_linewidth() for line in drawn.axes[0].lines if len(line.get_xdata()) > 2})
        == 1
    )


def test_equal_curves_in_a_dashed_style_keep_its_gaps(plot):
    spec = "gamma: [0.1, 0.5]\ntheta: 0.9\nbags: [1, inf]\nplot: {x: gamma, style: bags}\n"
    table, alone = plot(IN_PURE_INKS + spec)
    curve = source(table, "theory").query("series == 'bags = inf'")
    gaps = inks_along(alone, curve, 0.25, 0.5)[3]
    shared = inks_along(plot(IN_PURE_INKS + spec + "r: [1, 2]")[1], curve, 0.25, 0.5)
    assert gaps > 0.25
    assert shared == approx([(1 - gaps) / 2, (1 - gaps) / 2, 0, gaps], abs=0.05)


def thin_lines(figure):
    """The two values of x that each thin line joins."""
    return [
        line.get_xdata().tolist() for line in figure.axes[0].lines if line.get_linewidth() == THIN
    ]


def test_only_points_without_a_theory_are_joined(plot):
    spec = "n: 200\ngamma: [2, 0.05, 0.1, 1]\nwidth: 3\nactivation: relu\nreps: 2"
    assert thin_lines(plot(spec)[1]) == [[0.05, 0.1], [0.1, 1]]
    assert thin_lines(plot(spec, "--features surrogate")[1]) == []


@pytest.mark.parametrize(
    "spec",
    [
        "gamma: [0.2, 2]\nplot: {center: [mean, median]}",
        "gamma: [0.2, 2]\nplot: {relative_to: theory}",
        "gamma: [0.2, 2]\nplot: {points: {file: own.csv, x: a, y: b}}",
        "plot: {x: gamma}\ncases: [{label: a, gamma: 2}, {label: a, gamma: 3, sigma: 2}]",
        "gamma: 2\nsampling: [bernoulli, subsample]",
    ],
)
def test_points_that_have_a_theory_or_are_the_users_own_are_not_joined(plot, spec):
    Path("own.csv").write_text("a,b\n0.5,1\n1.5,2\n")
    table, drawn = plot(f"n: 30\nreps: 5\n{spec}")
    assert len(source(table, "simulation")) == 2
    assert thin_lines(drawn) == []


def test_infinity_is_a_last_tick(plot):
    _, drawn = plot("gamma: 2\nbags: [inf, 1, 10, 100]\nsimulate: false")
    assert drawn.axes[0].get_xticklabels()[-1].get_text() == "∞"


def test_ratios_to_another_case(plot):
    spec = "n: 40\ngamma: [2, 3]\nbags: 5\nreps: 30\nplot: {relative_to: {bags: 1}}"
    table, _ = plot(spec)
    many, one = (bagrisk.simulate(n=40, gamma=[2, 3], bags=bags, reps=30) for bags in (5, 1))
    points = source(table, "simulation")
    assert points["value"].tolist() == approx((many["risk"] / one["risk"]).tolist())
    unpaired = np.hypot(many["risk_se"] / many["risk"], one["risk_se"] / one["risk"])
    assert (points["se"].to_numpy() < unpaired * points["value"].to_numpy()).all()
    limits = bagrisk.theory(gamma=2, bags=[5, 1])["risk"]
    assert source(table, "theory")["value"].iloc[0] == approx(limits[0] / limits[1])


def test_ratios_to_the_theory(plot):
    table, _ = plot("n: 40\ngamma: 2.01\nreps: 5\nplot: {relative_to: theory}")
    row = bagrisk.compare(n=40, gamma=2.01, bags=1, reps=5).iloc[0]
    assert table["value"].tolist() == approx([row["simulation"] / row["theory"]])


def test_a_heat_map_holds_the_theory(plot):
    spec = "gamma: 2\ntheta: [0.2, 1]\nridge: [0.01, 1]\nsimulate: false\n"
    table, _ = plot(spec + "plot: {kind: heatmap, x: theta, y: ridge, color: bias}")
    cell = source(table, "theory").iloc[1234]
    assert cell["value"] == approx(
        bagrisk.theory(gamma=2, theta=cell.x, ridge=cell.y, bags=1).bias[0]
    )


def test_a_number_inside_a_mapping_is_an_axis(plot):
    table, _ = plot("gamma: 2\nn: 20\ncovariance: {ar1: [0, 0.9]}\nsimulate: false")
    assert set(table["x_name"]) == {"covariance.ar1"}
    assert len(table) == 200


def test_a_flag_reaches_where(plot):
    spec = "gamma: [2, 3]\ntheta: [0.2, 0.6]\nsimulate: false\n"
    spec += "plot: [{y: risk}, {y: bias, where: {theta: 0.2}}]"
    table, _ = plot(spec, "--theta 0.4")
    second = table[table["panel"] == 2]
    assert second["value"].iloc[0] == approx(1 - 0.4 / 2)


def test_a_panel_that_the_flags_empty_is_dropped(cli):
    Path("s.yaml").write_text("gamma: [2, 3]\nplot: [{y: risk}, {y: norm2}]")
    assert "Panel 2 is dropped" in cli("theory s.yaml --width 2").stderr


def test_no_line_joins_cases_that_differ_in_more_than_the_axis(plot):
    pairs = [(0.2, 1.3), (0.5, 1.2), (2, 1.1), (5, 1)]
    cases = "".join(f"- {{label: a, gamma: {gamma}, sigma: {sigma}}}\n" for gamma, sigma in pairs)
    table, drawn = plot(f"sampling: none\nsimulate: false\nplot: {{x: gamma}}\ncases:\n{cases}")
    assert table["x"].tolist() == [0.2, 0.5, 2, 5]
    drawn_lines = [line for line in drawn.axes[0].lines if len(line.get_xdata())]
    assert [line.get_linestyle() for line in drawn_lines] == ["None"]


def test_cases_that_differ_only_in_their_replicates_share_a_curve(plot):
    cases = "- {label: a, gamma: 2, reps: 2}\n- {label: a, gamma: 3, reps: 3}"
    table, _ = plot(f"n: 20\nplot: {{x: gamma}}\ncases:\n{cases}")
    assert len(source(table, "theory")) == 200


def test_a_curve_ends_where_the_theory_stops_holding(plot):
    spec = "n: 200\ngamma: [0.05, 2]\nwidth: 3\nactivation: relu\nreps: 2"
    curve = source(plot(spec)[0], "theory").dropna(subset="value")
    assert 60 / 200 < curve["x"].min() < 80 / 200
    assert source(plot(spec, "--features surrogate")[0], "theory")["value"].notna().all()


@pytest.mark.slow
def test_a_narrow_valley_is_followed_to_no_penalty(plot):
    spec = "gamma: 0.1\ncovariance: {ar1: 0.5}\nsignal: {top: 5}\nbags: inf\nsimulate: false\n"
    spec += "theta: [0.02, 1]\nridge: [0, 0.2]\n"
    table, drawn = plot(spec + "plot: {kind: heatmap, x: theta, y: ridge, xscale: linear}")
    shape = {"gamma": 0.1, "covariance": {"ar1": 0.5}, "signal": {"top": 5}, "sampling": "none"}
    best = bagrisk.theory(shape, ridge="best")["risk"][0]
    floors = source(table, "theory").groupby("y")["value"].min()
    assert floors[0] == approx(best, rel=1e-4)
    assert floors[floors.index < 0.18].max() < 1.005 * best
    valley = source(table, "least")
    assert valley["value"].to_numpy() == approx(best, rel=1e-4)
    assert (valley["y"].min(), valley["x"].max()) == (0, 1)
    assert len(drawn.axes[0].texts) >= 3  # the contours' labels


def test_a_single_optimum_is_found_between_the_lines_of_the_grid(plot):
    spec = "gamma: 2\nsampling: none\nr: [1.3, 3]\nridge: [0.01, 30]\nsimulate: false\n"
    (least,) = source(plot(spec + "plot: {kind: heatmap, x: r, y: ridge}")[0], "least").itertuples()
    assert (least.x, least.y) == approx((1.3, 2 / 1.3**2), rel=1e-3)


def test_a_learning_curve_keeps_d_and_shows_the_best_theta(plot):
    spec = "d: 40\nn: [10, 20, 90]\nbags: inf\ntheta: best\nr: 2\nreps: 2\n"
    table, _ = plot(spec + "plot: [{x: n}, {x: n, y: theta_used}]")
    curve = table[table["metric"] == "theta_used"].set_index("x")["value"]
    assert len(curve) > 30
    assert curve[20] == approx(bagrisk.theory(gamma=2, bags="inf", theta="best", r=2).theta_used[0])
    simulated = pd.read_csv("outputs/s/simulation.csv")
    assert simulated["d"].tolist() == [40] * 3
    assert simulated["gamma"].tolist() == approx([4, 2, 4 / 9])


def test_medians_and_bands_are_those_of_the_replicates_given_x(plot):
    spec = "n: 30\ngamma: [0.2, 0.6]\nreps: 41\nplot: {center: [mean, median], band: [0.1, 0.9]}"
    table, _ = plot(spec)
    replicates = bagrisk.replicates("s.yaml").groupby("gamma")
    # At the threshold one replicate dominates the mean, so only the median is drawn there.
    assert source(table, "simulation")["value"].tolist() == approx([replicates["risk"].mean()[0.2]])
    for name, share in {"band_low": 0.1, "median": 0.5, "band_high": 0.9}.items():
        expected = replicates["risk_given_x"].quantile(share)
        assert source(table, name)["value"].tolist() == approx([*expected])


def test_least_squares_under_cauchy_noise_has_a_median_but_no_mean(plot):
    spec = "n: 30\ngamma: 0.2\nnoise: {student: 1}\nreps: 9\nplot: {center: [mean, median]}"
    assert set(plot(spec)[0]["source"]) == {"theory", "median"}

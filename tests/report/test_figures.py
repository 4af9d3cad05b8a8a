"""What figures show, through `figure.csv` and the drawn axes."""

from math import inf
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bagrisk
from bagrisk.report import figure


@pytest.fixture
def plot(cli, monkeypatch):
    """The figure's table, and the figure as it was saved."""
    drawn, saved = [], figure.saved
    monkeypatch.setattr(figure, "saved", lambda f, kind: drawn.append(f) or saved(f, kind))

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


def test_legends_cover_no_data_and_stay_inside(plot):
    _, drawn = plot("gamma: [0.1, 5]\ntheta: [0.2, 0.4, 0.6]\nbags: [1, 2, 3]\nsimulate: false")
    for legend in filter(None, (axes.get_legend() for axes in drawn.axes)):
        box = legend.get_window_extent()
        assert not box.overlaps(drawn.axes[0].get_tightbbox())
        assert 0 <= box.x0 < box.x1 <= drawn.bbox.x1


def test_identical_curves_are_drawn_once(plot):
    _, drawn = plot("gamma: [0.1, 2, 5]\nsampling: [none, jackknife, bernoulli]\nsimulate: false")
    assert sum(len(line.get_xdata()) > 100 for line in drawn.axes[0].lines) == 2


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
    cell = table.iloc[1234]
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

"""No label or title outlives a flag that has made it false."""

import json
from pathlib import Path

import pandas as pd
import pytest

import bagrisk
from tests.scenarios import study_of

DIGITS = {"data": "digits", "rows": 300, "n": 30, "standardize": "table"}
TWO = {
    "gamma": 2,
    "cases": [{"label": "one", "bags": 1}, {"label": "many", "bags": 50}],
    "plot": [{"title": "Many bags", "x": "gamma", "where": {"label": "many"}}, {"x": "gamma"}],
}


def test_cases_that_a_flag_has_changed_are_named_by_their_settings_and_merge():
    table = bagrisk.theory(**DIGITS, ridge=10)
    assert table["label"].tolist() == ["all rows, λ = 10", "subsample, θ = 0.5, B = 30, λ = 10"]


def test_a_label_stays_where_the_flag_plays_no_part():
    labels = bagrisk.theory(**DIGITS, theta=0.9)["label"].tolist()
    assert labels == ["least squares", "subsample, θ = 0.9, B = 30", "best ridge"]


@pytest.mark.parametrize("flag", [{"gamma": 3}, {"sigma": 2}, {"n": 50}, {"reps": 3}])
def test_labels_stay_under_a_flag_for_what_all_cases_share(flag):
    assert bagrisk.theory(TWO, **flag)["label"].tolist() == ["one", "many"]


def test_a_changed_case_merges_with_an_unchanged_one_that_it_now_equals():
    assert bagrisk.theory(TWO, bags=50)["label"].tolist() == ["many"]


def test_a_label_at_the_top_speaks_of_all_that_stands_beside_it():
    assert bagrisk.theory({"label": "γ is 2", "gamma": 2}, gamma=3)["label"].tolist() == ["γ = 3"]


def test_a_panel_keeps_its_cases_and_loses_a_false_title(cli):
    Path("two.yaml").write_text(json.dumps(TWO))
    cli("plot two.yaml --ridge 1 --simulate false")
    drawn = pd.read_csv("outputs/two/figure.csv").groupby("panel")["series"].unique().map(list)
    assert drawn.tolist() == [["B = 50, λ = 1"], ["B = 1, λ = 1", "B = 50, λ = 1"]]
    spec = json.loads(Path("outputs/two/run.json").read_text(encoding="utf-8"))["spec"]
    assert "title" not in spec["plot"][0]
    assert bagrisk.theory(spec)["label"].tolist() == ["B = 1, λ = 1", "B = 50, λ = 1"]


def test_a_title_goes_with_the_condition_that_a_flag_replaces():
    panel = {"title": "Bernoulli", "where": {"sampling": "bernoulli"}}
    spec = {"gamma": [1.5, 2], "simulate": False, "plot": panel}
    titles = [
        bagrisk.plot(spec, sampling=sampling).axes[0].get_title(loc="left")
        for sampling in ("bernoulli", "multinomial")
    ]
    assert titles == ["Bernoulli", ""]


def test_the_theory_of_a_table_is_not_drawn_as_a_median(cli, monkeypatch):
    charts = []
    monkeypatch.setattr(
        "bagrisk.figures.drawing.figure.draw_chart", lambda chart, *_: charts.append(chart)
    )
    monkeypatch.setattr("bagrisk.results.folder.ResultsFolder.write", lambda *_: [])
    flags = "--data digits --rows 300 --n 30,40 --ridge 10 --reps 5 --standardize table"
    cli(f"theory {flags}")
    cli(f"simulate {flags}")
    assert [panel.options.title for panel in charts[0].panels] == ["The mean"]
    assert [len(panel.series[0].curve) > 0 for panel in charts[1].panels] == [True, False]


def test_a_title_goes_when_a_flag_changes_the_estimator():
    spec = {"title": "Bagging bounds the risk", "gamma": 2, "bags": [1, 10]}
    kept = [{"n": 50}, {"bags": [10, 1]}, {"bags": 1, "title": spec["title"]}]
    assert {study_of(spec, **flags).spec.title for flags in kept} == {spec["title"]}
    assert study_of(spec, bags=1).spec.title is study_of(spec, ridge=1).spec.title is None

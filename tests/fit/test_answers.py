"""Probabilities, skill and intervals."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from bagrisk.fit.calibration import Calibration
from bagrisk.fit.headline import area_under_curve, sign_flip_p
from bagrisk.tables.groups import Groups
from tests.fit.results import INPUTS, predictions, summary

pytestmark = pytest.mark.usefixtures("blank_figures")

FEW_BAGS = "--target y --bags 3"


def test_a_rare_event_has_skill_and_calibrated_probabilities(fit, cli):
    assert "The model has skill" in fit("rare_event.csv", FEW_BAGS).stdout
    assert (summary()["auc"], summary()["error_rate"]) == approx((0.94, 0.028), abs=0.01)
    rows, table = predictions(cli, INPUTS / "rare_event.csv"), pd.read_csv("rare_event.csv")
    peer = LogisticRegression(C=1e6).fit(table[["marker", "z"]], table["y"])
    theirs = peer.predict_proba(table[["marker", "z"]])[:, 1]
    assert rows["probability"].tolist() == rows["prediction"].tolist() == approx(theirs, abs=0.08)
    assert rows["probability"].between(0, 1).all()


def test_positive_chooses_the_class_that_is_1(fit, cli):
    found = {}
    for flag, coding in {
        "": "case = 0, control = 1",
        "--positive CASE": "control = 0, case = 1",
    }.items():
        assert coding in fit("case_control.csv", f"{FEW_BAGS} {flag}").stdout
        found[flag] = predictions(cli, INPUTS / "case_control.csv")
    usual, flipped = found.values()
    assert (usual["probability"] + flipped["probability"]).tolist() == approx([1] * 200)
    assert usual["class"].tolist() == flipped["class"].tolist()
    assert (usual["class"] == usual["y"]).mean() > 0.8
    assert (
        "are 'case' and 'control'" in fit("case_control.csv", "--target y --positive x", 2).stderr
    )
    assert "not have two classes" in fit("zeros.csv", "--target y --positive 0", 2).stderr


def test_two_numbers_are_two_classes(cli):
    table = pd.read_csv(INPUTS / "case_control.csv")
    table.assign(y=np.where(table["y"] == "case", 10, 2)).to_csv("t.csv", index=False)
    assert "y (2 = 0, 10 = 1)" in cli(f"fit t.csv {FEW_BAGS} --out out").stdout
    rows = predictions(cli, "t.csv")
    assert (rows["class"] == rows["y"]).mean() > 0.8


def test_scores_that_separate_or_mislead_still_give_probabilities():
    labels = np.arange(20) % 2 * 1.0
    assert Calibration.learn(labels, labels)(np.r_[0, 1]) == approx([1 / 12, 11 / 12])
    assert Calibration.learn(-labels, labels)(np.r_[0, 1]) == approx([0.5, 0.5])


def test_the_area_under_the_curve_is_scikit_learn_s():
    rng = np.random.default_rng(0)
    labels, scores = rng.integers(2, size=99), rng.integers(9, size=99)
    assert area_under_curve(labels, scores + labels) == approx(
        roc_auc_score(labels, scores + labels)
    )


def test_the_test_of_skill_is_of_the_mean_gain():
    gains = np.array([3.0, -1, 2, 0.5, -0.2, 4, 1, -2, 2.5, 0.1])
    exact = np.mean([gains @ signs >= gains.sum() for signs in product([-1, 1], repeat=10)])
    assert sign_flip_p(gains, Groups.singles(10)) == approx(exact, abs=0.01)
    assert sign_flip_p(gains.repeat(9), Groups(np.arange(10).repeat(9))) == approx(exact, abs=0.01)
    # Most rows lose a little and a few gain much; then the other way round; then one huge gain.
    rare, singles = np.r_[np.full(1970, -0.001), np.full(30, 0.5)], Groups.singles(2000)
    assert sign_flip_p(rare, singles) < 0.001 and sign_flip_p(-rare, singles) > 0.99
    assert sign_flip_p(np.r_[np.ones(1999), 1e9], singles) < 0.001


def test_a_gain_that_could_be_luck_is_called_thin_evidence(cli):
    rng = np.random.default_rng(0)
    x = rng.standard_normal(6)
    pd.DataFrame({"x": x, "y": x + 0.1 * rng.standard_normal(6)}).to_csv("t.csv", index=False)
    assert "too thin" in " ".join(cli("fit t.csv --target y --ridge 0 --out out").stdout.split())
    assert summary()["r2"] > 0


@pytest.mark.parametrize(
    ("fitted", "asked", "level"),
    [("", "", 0.9), ("--level 0.5", "", 0.5), ("", "--level 0.7", 0.7)],
)
def test_intervals_cover_each_part_of_a_skewed_range(fit, cli, fitted, asked, level):
    fit("zeros.csv", f"{FEW_BAGS} {fitted}")
    rows = predictions(cli, INPUTS / "zeros_new.csv", asked)
    covered = rows["y"].between(rows["lower"], rows["upper"])
    assert covered.mean() == approx(level, abs=0.05)
    if level == 0.9:
        assert covered.groupby(pd.qcut(rows["prediction"], 5), observed=True).mean().min() >= 0.8


def test_a_large_target_keeps_its_table_of_candidates_in_a_pipe(cli):
    table = pd.read_csv(INPUTS / "zeros.csv")
    table.assign(y=1e5 * table["y"]).to_csv("t.csv", index=False)
    printed = cli(f"fit t.csv {FEW_BAGS} --folds 0").stdout
    assert "candidate=" not in printed and "  candidate   sampling" in printed


def test_a_large_tall_table_gets_no_bags_unless_they_are_asked_for(cli):
    x = np.random.default_rng(0).standard_normal((1000, 46)).round(3)
    pd.DataFrame(x).rename(columns={0: "y"}).to_csv("t.csv", index=False)
    for flags, least in {"": 1, "--bags 2": 0.05}.items():
        printed = cli(f"fit t.csv --target y --folds 0 --out out {flags}").stdout
        assert pd.read_csv("out/candidates.csv")["theta"].min() == least
        assert ("Bags add nothing" in printed) == (least == 1)

"""The limits of intervals, a target of codes, and missing classes."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bagrisk
from bagrisk.tables.encoding import Encoding
from tests.fit.results import predictions

pytestmark = pytest.mark.usefixtures("blank_figures")

STORED = Path(__file__).with_name("models_format_3")


def said(result):
    return " ".join(result.stdout.split())


def fitted(cli, table, flags=""):
    pd.DataFrame(table).to_csv("t.csv", index=False)
    return said(cli(f"fit t.csv --target y --ridge 0.001 --out out {flags}"))


@pytest.mark.parametrize(
    ("flags", "limit", "highest"),
    [
        ("--level 0.99", "30 rows allow 96%", 0.96),
        ("--level 0.99 --folds 0", "30 rows allow 96%", 0.96),
        ("--groups g", "6 groups allow 85%", 0.85),
    ],
)
def test_both_commands_name_the_highest_level_and_it_works(cli, flags, limit, highest):
    x, y = np.random.default_rng(0).standard_normal((2, 30))
    assert limit in fitted(cli, {"g": np.arange(30) % 6, "x": x, "y": x + y}, flags)
    assert f"--level {highest} " in said(cli("predict out/model.json t.csv"))
    assert predictions(cli, "t.csv", f"--level {highest}")["lower"].notna().all()
    assert predictions(cli, "t.csv", f"--level {highest + 0.01}")["lower"].isna().all()


@pytest.mark.parametrize(
    ("values", "has_note"),
    [([0, 1, 2], True), ([10, 20, 30, 40], True), ([0.5, 1, 2], False), (range(20), False)],
)
def test_a_target_that_may_be_codes_gets_a_note(cli, values, has_note):
    rng = np.random.default_rng(0)
    text = fitted(cli, {"x": rng.standard_normal(90), "y": rng.choice(values, 90)})
    assert ("codes for classes" in text) == has_note


def test_intervals_stop_at_0_only_if_no_target_is_negative(cli):
    rng = np.random.default_rng(0)
    x = rng.standard_normal(400)
    counts, found = rng.poisson(np.exp(x - 0.5)), {}
    for shift in (1, 0):
        fitted(cli, {"x": x, "y": counts - shift})
        found[shift] = predictions(cli, "t.csv")[["lower", "upper"]].to_numpy() + shift
    assert found[1].min() < -0.5 and found[0].min() == 0
    covered = np.mean((found[0][:, 0] <= counts) & (counts <= found[0][:, 1]))
    assert covered == approx(0.9, abs=0.03)
    assert f"intervals cover {covered:.0%}" in said(cli("predict out/model.json t.csv"))


def test_a_model_of_format_3_predicts_the_same(cli):
    """It has dates, missing classes, and intervals that pass 0 for a target that does not."""
    cli(f"predict '{STORED}/model.json' '{STORED}/new.csv'")
    found, then = map(pd.read_csv, ["outputs/new/predictions.csv", STORED / "predictions.csv"])
    pd.testing.assert_frame_equal(found, then, rtol=1e-12)


def homes(gaps, rows=600):
    """One class has 1% of the rows, so that many bags lack it. The noise has the variance 1."""
    rng = np.random.default_rng(0)
    home = rng.permuted(np.resize(["own"] * 60 + ["rent"] * 39 + ["boat"], rows)).astype(object)
    x, noise = rng.standard_normal((2, rows))
    y = x + 2 * (home == "rent") + noise
    home[np.flatnonzero(home == "own")[:gaps]] = None
    return pd.DataFrame({"home": home, "x": x, "y": y})


@pytest.mark.parametrize("gaps", [4, 60])
def test_a_missing_class_does_not_upset_bags_that_lack_a_rare_one(gaps):
    settings = {"n": 100, "theta": 0.5, "bags": 5, "ridge": 0, "reps": 30}
    spec = {"data": {"file": homes(gaps), "target": "y", "missing": "median"}, **settings}
    assert bagrisk.simulate(spec, jobs=1)["test_error"].item() == approx(1.05, abs=0.15)


@pytest.mark.parametrize(("gaps", "effect"), [(0, 0.8), (4, 0), (60, -3)])
def test_a_model_fills_a_missing_class_as_its_fit_did(cli, gaps, effect):
    table = homes(gaps)
    table.loc[table["home"].isna(), "y"] += effect
    fitted(cli, table, "--missing median")
    pd.DataFrame({"home": [None], "x": [0.0], "y": [0.0]}).to_csv("new.csv", index=False)
    assert predictions(cli, "new.csv")["prediction"].item() == approx(effect, abs=0.3)


@pytest.mark.parametrize("change", [{"floor": "0"}, {"fills": {"home": [1]}}, {"fills": {"a": []}}])
def test_a_damaged_floor_or_fill_is_refused(cli, change):
    fitted(cli, homes(0))
    Path("m.json").write_text(json.dumps(json.loads(Path("out/model.json").read_text()) | change))
    assert "not a whole model" in cli("predict m.json t.csv", status=2).stderr


def test_features_with_gaps_keep_a_missing_number_and_fill_a_missing_class():
    values = np.array([[1, 0], [np.nan, 1], [3, 1], [4, np.nan]])
    found = Encoding.learn(values, [2], medians=False).features(values)
    np.testing.assert_array_equal(found, [[1, 1, 0], [np.nan, 0, 1], [3, 0, 1], [4, 0, 1]])

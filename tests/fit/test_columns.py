"""Each column's role, missing cells, several targets, and what `predict` makes of them."""

import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from bagrisk.fit.candidates import Search
from bagrisk.fit.validation import cross_validate
from bagrisk.reports.fit_text import folded
from bagrisk.tables.roles import ColumnFlags
from bagrisk.tables.training_data import read_training_data

pytestmark = pytest.mark.usefixtures("blank_figures")

OLS = "--theta 1 --no-standardize"


@pytest.fixture
def table(folder):
    """y = 2 nm900 + 3 where the soil is sand, and a little noise."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        rng.standard_normal((60, 5)), columns=[f"nm{900 + 2 * j}" for j in range(5)]
    )
    table["soil"] = rng.choice(["clay", "loam", "sand"], 60)
    table["y"] = 2 * table["nm900"] + 3 * (table["soil"] == "sand") + 0.1 * rng.standard_normal(60)
    table.to_csv("t.csv", index=False)
    return table


def result(name, folder="t"):
    return pd.read_csv(f"outputs/{folder}/{name}.csv")


def test_a_category_is_fitted_and_an_unseen_class_is_named(cli, table):
    assert "categories  soil (3)" in cli(f"fit t.csv --target y {OLS}").stdout
    terms = result("coefficients").set_index("term")["coefficient"]
    assert terms["soil=sand"] - terms["soil=clay"] == approx(3, abs=0.1)
    new = pd.DataFrame(0, range(3), table.columns[:5]).assign(soil=["SAND", "clay", "peat"])
    new.to_csv("new.csv", index=False)
    assert "never saw 'peat' in 'soil'" in cli("predict outputs/t/model.json new.csv").stdout
    average = 3 * (table["soil"] == "sand").mean()
    assert result("predictions", "new")["prediction"].tolist() == approx([3, 0, average], abs=0.1)
    assert result("predictions", "new")["outside"].tolist() == [False, False, True]


def test_a_target_of_two_classes(cli, table):
    table.assign(y=np.where(table["y"] > 1, "yes", "no")).to_csv("t.csv", index=False)
    assert "y (no = 0, yes = 1)" in cli(f"fit t.csv --target y {OLS}").stdout
    assert result("left_out")["observed"].tolist() == (table["y"] > 1).tolist()
    assert "On the 60 row(s) with a target" in cli("predict outputs/t/model.json t.csv").stdout
    assert "text of 3 classes" in cli("fit t.csv --target soil", status=2).stderr


def test_every_ambiguous_column_is_in_one_message_whose_flags_work(cli, table):
    odd = {
        "run no": range(60),
        "day": [f"d{i // 3}" for i in range(60)],
        "sex": ["m", "M", "f"] * 20,
    }
    table.assign(**odd).to_csv("t.csv", index=False)
    errors = cli("fit t.csv --target y", status=2).stderr
    assert re.findall(r"^  '(.*?)' ", errors, re.MULTILINE) == list(odd)
    flags = errors.partition("To leave them all out: ")[2]
    assert "left out    run no, day, sex" in cli(f"fit t.csv --target y {OLS} {flags}").stdout


@pytest.mark.parametrize(
    ("flags", "columns"),
    [
        ({"features": ["NM*"]}, [900, 902, 904, 906, 908]),
        ({"features": ["901:906"]}, [902, 904, 906]),
        ({"features": ["nm902:nm904,nm908"]}, [902, 904, 908]),
        ({"drop": ["nm90[02]", "906:2000"]}, [904]),
        ({"features": ["*"], "drop": ["nm900"]}, [902, 904, 906, 908]),
    ],
)
def test_names_patterns_and_ranges(table, flags, columns):
    (data,) = read_training_data(Path("t.csv"), ColumnFlags(["y"], **flags))
    assert data.columns == [f"nm{number}" for number in columns]


def test_one_class_in_two_forms_of_unicode(table):
    table.assign(soil=["l\u00f6ss", "lo\u0308ss", "sand"] * 20).to_csv("t.csv", index=False)
    assert read_training_data(Path("t.csv"), ColumnFlags(["y"]))[0].categories == {
        "soil": ["l\u00f6ss", "sand"]
    }


def test_like_names_are_folded():
    names = [*(f"x_{j:03}" for j in range(1, 101)), "water", "protein"]
    assert folded(names) == "x_001 to x_100, water, protein"


def test_several_targets_are_fitted_apart(cli, table):
    table.assign(**{"a/b": table["y"] ** 2}).to_csv("t.csv", index=False)
    cli(f"fit t.csv --target y --target a/b {OLS}")
    for target, name in [("y", "y"), ("a/b", "a_b")]:
        assert result("summary", f"t/{name}")[["target", "columns"]].values.tolist() == [
            [target, 6]
        ]


def test_a_copy_of_the_target_is_refused(cli, table):
    table.assign(again=table["y"]).to_csv("t.csv", index=False)
    assert "'again' is a copy of the target" in cli("fit t.csv --target y", status=2).stderr


def test_too_few_groups(cli, table):
    assert (
        "only 3 group(s), by the column soil" in cli("fit t.csv --target y --groups soil", 2).stderr
    )
    pd.concat([table[:4]] * 3).to_csv("t.csv", index=False)
    assert "only 4 group(s), by identical rows" in cli("fit t.csv --target y", 2).stderr


def test_missing_cells(cli, table):
    table.loc[[3, 7], "nm900"] = np.nan
    table.to_csv("t.csv", index=False)
    errors = cli("fit t.csv --target y", status=2).stderr
    assert re.search("line 5, column 'nm900': the cell is empty .2 missing.*--missing drop", errors)
    assert (
        "58 rows, without 2 with a missing"
        in cli(f"fit t.csv --target y {OLS} --missing drop").stdout
    )
    cli("predict outputs/t/model.json t.csv")
    assert result("predictions").query("prediction.isna()")["line"].tolist() == [5, 9]

    cli(f"fit t.csv --target y {OLS} --missing median")
    cli("predict outputs/t/model.json t.csv")
    table.fillna(table["nm900"].median()).to_csv("filled.csv", index=False)
    cli("predict outputs/t/model.json filled.csv")
    assert result("predictions")["prediction"].tolist() == approx(
        result("predictions", "filled")["prediction"]
    )


def test_each_fold_learns_its_own_medians_and_classes(table):
    table = table[:12].copy()
    table.loc[0, ["nm900", "soil"]] = np.nan, "peat"
    table.loc[1, "nm902"], table.loc[0, "nm902"] = np.nan, 50
    table.to_csv("t.csv", index=False)
    (data,) = read_training_data(Path("t.csv"), ColumnFlags(["y"], missing="median"))
    residuals = cross_validate(data.rows, Search(ridges=[0], standardize=False), 12).residuals
    others = table[1:]
    x = pd.get_dummies(
        table.fillna(others.median(numeric_only=True)).drop(columns="y"), dtype=float
    )
    x = x.drop(columns="soil_peat")
    classes = x.filter(like="soil").columns
    x.loc[0, classes] = x[1:][classes].mean()
    x = np.c_[np.ones(12), x]
    assert residuals[0, 0] == approx(table["y"][0] - x[0] @ np.linalg.lstsq(x[1:], others["y"])[0])


def test_the_summary_and_the_left_out_rows(cli, table):
    table.assign(name=[f"s{i}" for i in range(60)]).to_csv("t.csv", index=False)
    cli(f"fit t.csv --target y {OLS}")
    summary, left_out = result("summary").iloc[0], result("left_out")
    names = "target rows groups columns cv_error cv_error_se mean_error rmse r2 skill"
    names += " held_out cv_error_by_rows"
    assert list(summary.index) == names.split()
    assert summary["rmse"] == approx(0.1, rel=0.25)
    assert summary["mean_error"] == approx(table["y"].var() * 60 / 59)
    assert summary["r2"] == approx(1 - summary["rmse"] ** 2 / summary["mean_error"])
    assert list(left_out) == ["line", "name", "group", "observed", "predicted"]
    assert left_out["line"].tolist() == list(range(2, 62))
    misses = left_out["observed"] - left_out["predicted"]
    assert np.mean(misses**2) == approx(result("candidates")["loo_error"].item())


def test_intervals_cover_nine_in_ten_and_far_rows_are_marked(cli):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.standard_normal((3400, 8))).add_prefix("x")
    table["y"] = table["x0"] + rng.standard_t(4, 3400)
    table[:400].to_csv("t.csv", index=False)
    table.loc[400, "x3"], table.loc[401, "x0":"x7"] = 30, 4
    table[400:].to_csv("new.csv", index=False)
    cli(f"fit t.csv --target y {OLS}")
    printed = cli("predict outputs/t/model.json new.csv").stdout
    predictions, observed = result("predictions", "new"), table["y"][400:].to_numpy()
    covered = ((predictions["lower"] < observed) & (observed < predictions["upper"])).mean()
    assert covered == approx(0.9, abs=0.03)
    assert predictions.index[predictions["outside"]].tolist() == [0, 1]
    error = np.mean((observed - predictions["prediction"]) ** 2)
    assert f"is {error:.4g} (RMSE {error**0.5:.4g}), and the 90% intervals cover {covered:.0%}" in (
        " ".join(printed.split())
    )


def test_every_prediction_has_its_line(cli):
    model = Path(__file__).with_name("model_format_1.json")
    Path("new.csv").write_text("a,b\n1,2\n,\n2,0.1\n3,1\n4,0.2\n10,3.3\n")  # the last is their sum
    cli(f"predict '{model}' new.csv")
    predictions = result("predictions", "new")
    assert predictions["line"].tolist() == [2, 4, 5, 6, 7]
    assert predictions["prediction"].tolist() == approx([5.5, 2.7, 5.5, 4.9, 17.1])


@pytest.mark.parametrize(
    "change",
    [
        {"medians": [1]},
        {"extent": {}},
        {"categories": {"a": 1}},
        {"missing": "guess"},
        {"dates": {"nm900": "%q"}},
        {"calibration": {"slope": 1}},
        {"intervals": {"level": 0.9}},
    ],
)
def test_a_damaged_model_is_refused(cli, table, change):
    cli(f"fit t.csv --target y {OLS} --folds 0")
    model = json.loads(Path("outputs/t/model.json").read_text())
    Path("model.json").write_text(json.dumps(model | change))
    assert "not a whole model" in cli("predict model.json t.csv", status=2).stderr

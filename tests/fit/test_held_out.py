"""What `fit` holds out: groups and time, found by measurement."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from bagrisk.fit.candidates import Search
from bagrisk.fit.forward import validate_forward
from bagrisk.tables.dataset import Dataset
from bagrisk.tables.groups import Groups
from bagrisk.tables.replicates import label_replicates
from tests import made_up
from tests.fit.results import INPUTS, predictions, slopes, squared_error, summary
from tests.fit.steps import has_skill, read

pytestmark = pytest.mark.usefixtures("blank_figures")

FEW_BAGS = "--target y --bags 3"


def test_numbered_patients_are_held_out_and_their_number_is_not_fitted(fit):
    printed = " ".join(fit("patient_numbers.csv", FEW_BAGS).stdout.split())
    assert "40, by the column patient_id" in printed and "against 0.428 by rows" in printed
    assert (summary()["held_out"], summary()["skill"]) == ("patient_id", False)
    assert 1.5 < summary()["cv_error"] < 2 and summary()["cv_error_by_rows"] < 0.6
    assert "patient_id" not in slopes()


def test_cages_are_held_out_however_they_are_spelt(cli):
    table = pd.read_csv(INPUTS / "patient_numbers.csv")
    cages = [f"{code}{'AH'[code % 2]}" for code in pd.factorize(table.pop("patient_id"))[0]]
    table.assign(cage=cages).to_csv("t.csv", index=False)
    assert "--groups cage" in cli(f"fit t.csv {FEW_BAGS}", status=2).stderr
    cli(f"fit t.csv {FEW_BAGS} --drop cage --out out")
    assert (summary()["held_out"], summary()["skill"]) == ("cage", False)


@pytest.mark.parametrize("flags", ["--features x", "--drop school_years"])
def test_a_measurement_makes_no_groups(fit, flags):
    fit("independent_people.csv", f"{FEW_BAGS} {flags}")
    assert (summary()["held_out"], summary()["groups"]) == ("rows", 600)
    assert summary()["cv_error_by_rows"] == summary()["cv_error"]


@pytest.mark.parametrize("seed", range(3))
def test_a_rare_class_is_no_set_of_replicates(seed):
    table = made_up.rare_class(np.random.default_rng(seed), signal=3.0)
    assert read(table)[0].held_out is None


def test_the_rare_values_of_a_count_are_no_sets_of_replicates():
    x = np.random.default_rng(0).standard_normal((600, 2))
    counts = np.floor(np.exp(x[:, 0])).clip(max=12)
    assert label_replicates(x, counts).tolist() == list(range(600))


@pytest.mark.parametrize(
    ("cells", "problem"),
    [(["a"] + [""] * 9, "cells are empty"), (list("abcdefghij"), "no two rows")],
)
def test_a_column_of_groups_that_cannot_be_meant_is_refused(cli, cells, problem):
    pd.DataFrame({"g": cells, "x": np.sin(range(10)), "y": np.cos(range(10))}).to_csv("t.csv")
    assert problem in cli("fit t.csv --target y --groups g", status=2).stderr


@pytest.mark.parametrize(("flags", "name"), [("", "date"), ("--time date", "date")])
def test_random_walks_are_tested_on_later_rows(fit, flags, name):
    assert "tested on later rows" in " ".join(
        fit("walks.csv", f"{FEW_BAGS} {flags}").stdout.split()
    )
    assert (summary()["held_out"], summary()["skill"]) == (name, False)
    assert summary()["cv_error"] > 4 * summary()["cv_error_by_rows"]


def test_the_order_is_that_of_the_dates_or_else_of_the_file(cli):
    table, errors = pd.read_csv(INPUTS / "walks.csv"), {}
    for name, rows in {
        "date": table.sample(frac=1, random_state=0),
        "order": table.drop(columns="date"),
    }.items():
        rows.to_csv("t.csv", index=False)
        cli("fit t.csv --target y --ridge 0.1,10 --out out")
        errors[summary()["held_out"]] = summary()[["cv_error", "cv_error_se"]].tolist()
        assert name in errors
    assert errors["date"] == approx(errors["order"])


@pytest.mark.parametrize("flag", ["--time none", "--groups none"])
def test_a_user_can_say_that_the_order_does_not_matter(fit, flag):
    fit("walks.csv", f"{FEW_BAGS} {flag}")
    assert summary()["held_out"] == "rows"


def test_nothing_that_follows_a_row_changes_its_prediction_or_the_choice_for_it():
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((100, 8)), rng.standard_normal(100)
    y += x[:, 0]

    def residuals(response):
        rows = Dataset(x, response, Groups.singles(100), times=np.arange(100.0))
        search = Search(thetas=[0.5, 1], ridges=[0, 1], bags=[2])
        return validate_forward(rows, search, 5, lambda share: None).residuals[0]

    first, changed = residuals(y), residuals(np.r_[y[:71], 9 - y[71:]])
    assert np.array_equal(first[:21], changed[:21])  # the rows 50 to 70
    assert not np.allclose(first[30:], changed[30:])


def test_a_real_signal_in_time_has_skill(cli):
    rng = np.random.default_rng(0)
    x = rng.standard_normal(200)
    pd.DataFrame({"t": range(200), "x": x, "y": 2 * x + rng.standard_normal(200)}).to_csv("t.csv")
    cli(f"fit t.csv {FEW_BAGS} --time t --out out")
    assert (summary()["skill"], list(slopes())) == (True, ["x"])
    assert summary()["cv_error"] == approx(1, abs=0.3)


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("dates.csv", "--keep date"),
        ("dates.csv", "--features date,x"),
        ("dates.xlsx", "--keep date"),
    ],
)
def test_a_date_that_is_asked_for_is_a_feature_in_days(fit, cli, name, flags):
    fit(name, f"{FEW_BAGS} {flags}")
    assert squared_error(predictions(cli, INPUTS / "dates_new.csv")) == approx(0.06, abs=0.02)


def test_a_steady_drift_is_found_though_the_date_is_not_fitted(fit):
    fit("dates.csv", FEW_BAGS)
    assert summary()["held_out"] == "date"
    assert summary()["cv_error"] > 1.5 * summary()["cv_error_by_rows"]


def test_dates_whose_day_and_month_could_swap_follow_the_fit_or_are_refused(cli):
    table = pd.read_csv(INPUTS / "dates.csv", parse_dates=["date"])
    table.to_csv("t.csv", index=False, date_format="%d/%m/%Y")
    early = table[table["date"].dt.day <= 12]
    early.to_csv("early.csv", index=False, date_format="%d/%m/%Y")
    assert "either way round" in cli("fit early.csv --target y --keep date", status=2).stderr
    cli("fit t.csv --target y --keep date --ridge 0 --out out")
    assert squared_error(predictions(cli, "early.csv")) < 0.2


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--time date --groups s0", "not both"),
        ("--time y", "is the target"),
        ("--time date --folds 999", "later periods"),
        ("--level 90", "between 0 and 1"),
    ],
)
def test_bad_options(fit, flags, message):
    assert message in fit("walks.csv", f"--target y {flags}", status=2).stderr
    assert not Path("out").exists()


@pytest.mark.slow
@pytest.mark.parametrize("make", made_up.NO_SIGNAL)
def test_tables_with_no_signal_show_no_skill(make):
    """The test is at 1%, so one claim in a few tables can be chance, and two hardly can."""
    assert sum(has_skill(make, 0, number, Search(bags=[2])) for number in range(8)) <= 1


@pytest.mark.parametrize(
    "values", [np.arange(58, 73), np.arange(150, 190).repeat(3), np.arange(30) ** 2]
)
def test_a_whole_measurement_by_which_the_table_is_sorted_is_a_feature(cli, values):
    y = values + 0.1 * values.std() * np.random.default_rng(0).standard_normal(len(values))
    pd.DataFrame({"height": values, "y": y}).to_csv("t.csv", index=False)
    cli("fit t.csv --target y --ridge 0 --out out")
    assert slopes()["height"] == approx(1, abs=0.3)


def test_a_sample_s_number_in_a_table_sorted_by_its_target_is_asked_about(cli):
    rng = np.random.default_rng(0)
    table = {
        "no": rng.integers(1, 9, 30).cumsum(),
        "x": rng.random(30),
        "y": np.sort(rng.random(30)),
    }
    pd.DataFrame(table).to_csv("t.csv", index=False)
    assert "count the rows" in cli("fit t.csv --target y", status=2).stderr


def test_a_walk_that_fits_another_in_every_run_is_found_by_its_serial_correlation():
    data = read(made_up.walks(np.random.default_rng([0, 10])))[0]
    assert data.held_out.leak.ratio < 2 and data.held_out.partition.name == "order"


def test_a_likeness_that_ends_with_each_subject_holds_out_subjects():
    rng, subject = np.random.default_rng(0), np.arange(30).repeat(10)
    x, own = rng.standard_normal((2, 300))
    y = 9 * x + rng.standard_normal(30)[subject] + 0.1 * own
    assert (
        read(pd.DataFrame({"subject": subject, "x": x, "y": y}))[0].held_out.partition.name
        == "subject"
    )


def test_a_column_that_is_named_as_the_files_order_is_still_fitted():
    rng = np.random.default_rng([0, 10])
    table = made_up.walks(rng)
    data = read(table.assign(order=rng.integers(1, 4, len(table))))[0]
    assert data.rows.times is not None
    assert "order" in data.columns

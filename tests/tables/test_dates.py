"""Dates are read where the whole column settles the order of their fields."""

import numpy as np
import pandas as pd
import pytest

from bagrisk.core.errors import InputError
from bagrisk.tables.roles import ColumnFlags
from bagrisk.tables.training_data import read_training_data

DAILY = pd.date_range("2020-12-20", periods=90)
HOURS = pd.date_range("2021-01-10", periods=90, freq="5h")
MONTHLY = pd.date_range("2011-01-01", periods=90, freq="MS")


def times_read(folder, cells):
    x, y = np.random.default_rng(0).standard_normal((2, len(cells)))
    pd.DataFrame({"when": cells, "x": x, "y": y}).to_csv(folder / "t.csv", index=False)
    return read_training_data(folder / "t.csv", ColumnFlags(["y"], time="when"))[0].rows.times


@pytest.mark.parametrize("is_shuffled", [False, True])
@pytest.mark.parametrize(
    ("dates", "form"),
    [
        *((DAILY, form) for form in ("%d/%m/%y", "%m/%d/%y", "%d.%m.%y", "%d-%m-%y", "%d-%b-%y")),
        *((DAILY, form) for form in ("%d %B %Y", "%b %d, %Y", "%d%b%Y", "%Y/%m/%d")),
        *((HOURS, form) for form in ("%m/%d/%Y %I:%M %p", "%d/%m/%y %H:%M", "%Y-%m-%d %I:%M %p")),
        *((MONTHLY, form) for form in ("%d-%b-%y", "%b %Y", "%m/%Y")),
        (pd.date_range("2011-01-31", periods=90, freq="ME"), "%d/%m/%y"),
        (pd.date_range("1999-11-20", periods=90), "%y/%m/%d"),
        (pd.date_range("2021-05-01", periods=20), "%d-%b-%Y"),
    ],
)
def test_a_certain_date_is_read(tmp_path, dates, form, is_shuffled):
    if is_shuffled:
        dates = dates[np.random.default_rng(0).permutation(len(dates))]
    right = (dates - pd.Timestamp("1970-01-01")) / pd.Timedelta(days=1)
    assert times_read(tmp_path, dates.strftime(form)) == pytest.approx(right.to_numpy(), abs=1e-9)


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        (pd.date_range("2021-03-01", periods=12).strftime("%d/%m/%y"), "either way round"),
        (DAILY.strftime("%y/%m/%d"), "the year could come first or last"),
        (MONTHLY[24:].strftime("%y/%m/%d"), "the year could come first or last"),
        (pd.date_range("1965-01-31", periods=90, freq="ME").strftime("%d-%b-%y"), "century"),
        (
            [*DAILY.strftime("%d/%m/%y"), "04/14/21"],
            "line 92, column 'when': '04/14/21' is not a date in the form of those above",
        ),
    ],
)
def test_a_doubtful_date_is_refused_with_the_cause(tmp_path, cells, cause):
    with pytest.raises(InputError, match=cause):
        times_read(tmp_path, cells)


@pytest.mark.usefixtures("blank_figures")
def test_a_model_reads_a_doubtful_date_as_its_training_table_had_it(cli):
    table = pd.DataFrame({"when": DAILY.strftime("%d/%m/%y"), "y": np.arange(90.0) / 7})
    table.to_csv("t.csv", index=False)
    table[table["when"] == "03/02/21"].to_csv("new.csv", index=False)
    cli("fit t.csv --target y --keep when --ridge 0 --out out")
    cli("predict out/model.json new.csv --out out")
    assert pd.read_csv("out/predictions.csv")["prediction"].tolist() == pytest.approx([45 / 7])

"""Made-up tables, each of a kind that is easy to misread or to be too sure about."""

import re
import shutil
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from pytest import approx

from tests.fit.results import slopes, summary

pytestmark = pytest.mark.usefixtures("blank_figures")

QUICK = "--bags 5 --folds 0"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "flags", "groups", "source"),
    [
        ("replicates.csv", "--target protein", 19, "replicates"),  # two samples tie
        ("duplicates.csv", "--target y", 25, "identical rows"),
        ("batches.csv", "--target weight --drop cage", 15, "the column cage"),
        ("batches.csv", "--target weight --features 'g*'", 15, "the column cage"),
        ("batches.csv", "--target weight --groups cage", 15, "the column cage"),
    ],
)
def test_rows_that_belong_together_show_no_false_skill(fit, name, flags, groups, source):
    printed = fit(name, f"{flags} --bags 5").stdout
    assert f"{groups}, by {source}" in printed
    assert "shows no skill" in printed
    assert (summary()["groups"], summary()["skill"]) == (groups, False)
    assert summary()["cv_error"] > 0.9 * summary()["mean_error"]
    assert pd.read_csv("out/left_out.csv")["group"].nunique() == groups


@pytest.mark.slow
def test_groups_none_says_that_the_rows_are_independent(fit):
    fit("duplicates.csv", "--target y --groups none --bags 5")
    assert (summary()["groups"], summary()["skill"]) == (50, True)


def test_mixed_units_are_standardised_by_default(fit):
    fit("mixed_units.csv", "--target y --bags 5")
    assert (summary()["cv_error"], summary()["skill"]) == (approx(0.4, abs=0.05), True)
    fit("mixed_units.csv", "--target y --bags 5 --no-standardize")
    assert summary()["cv_error"] > 3


@pytest.mark.parametrize(
    ("name", "target", "message"),
    [
        ("counter.csv", "y", "'sample_no' holds whole numbers that count.*--drop sample_no"),
        ("batches.csv", "weight", "'cage' has 15 classes.*--categories cage.*--groups cage"),
        ("stored_zeros.xlsx", "y", "cell D2: its formula was never calculated"),
        ("extra_cell.csv", "y", "the header has 8 names and the rows have 9.*--row-names"),
        ("footer.csv", "y", "line 32: this looks like a summary"),
        ("thousands.csv", "Preis", "'2.378' could mark decimals or thousands.*--decimal ,"),
        ("minus_nine.raw", "PHENOTYPE", "line 5, column 'PHENOTYPE': -9 .*--na=-9"),
        ("transposed.tsv", "weight", "looks transposed.*--transpose"),
        ("transposed.tsv", "gene7", "looks transposed"),
    ],
)
def test_an_ambiguous_table_is_refused_with_its_remedy(fit, name, target, message):
    assert re.search(message, fit(name, f"--target {target}", status=2).stderr, re.DOTALL)
    assert not Path("out").exists()


@pytest.mark.parametrize(
    ("name", "flags", "rows", "columns"),
    [
        ("counter.csv", "--target y --drop sample_no", 40, 20),
        ("counter.csv", "--target y --keep sample_no", 40, 21),
        ("formatted_corner.xlsx", "--target y", 30, 5),
        ("extra_cell.csv", "--target y --row-names", 30, 7),
        ("commented_row.csv", "--target y", 29, 6),
        ("hash_names.csv", "--target y", 30, 6),
        ("unnamed.csv", "--target y", 30, 6),
        ("minus_nine.raw", "--target PHENOTYPE --na=-9 --missing drop", 46, 12),
        ("minus_nine.raw", "--target PHENOTYPE --na -9 --missing median", 46, 12),
        ("transposed.tsv", "--target weight --transpose", 24, 300),
    ],
)
def test_what_is_read(fit, name, flags, rows, columns):
    assert f": {rows} rows" in fit(name, f"{flags} {QUICK}").stdout
    assert (summary()["rows"], summary()["columns"]) == (rows, columns)


def test_the_first_visible_sheet_is_read_unless_another_is_named(fit):
    sheets = openpyxl.load_workbook(Path(__file__).parent / "inputs/hidden_sheet.xlsx").sheetnames
    assert f"sheet '{sheets[1]}'" in fit("hidden_sheet.xlsx", f"--target y {QUICK}").stdout
    assert slopes()["x0"] == approx(2, abs=0.2)
    fit("hidden_sheet.xlsx", f"--target y {QUICK} --sheet '{sheets[0].upper()}'")
    assert slopes()["x0"] == approx(-2, abs=0.2)


def test_points_between_thousands(fit):
    fit("thousands.csv", f"--target Preis --decimal , {QUICK}")
    assert slopes()["Flaeche"] == approx(0.2, abs=0.01)


def test_a_spectrum_of_formulas_that_were_never_calculated(cli):
    shutil.copy(Path(__file__).parent / "inputs/formula_spectrum.xlsx", "t.xlsx")
    errors = cli("theory --covariance '{file: t.xlsx}'", status=2).stderr
    assert "cell A3: its formula was never calculated" in errors


@pytest.mark.parametrize("first", ["1100", "1100.0"])
def test_a_header_of_numbers_is_matched_by_value(fit, cli, first):
    fit("wavelengths.csv", f"--target y {QUICK}")
    text = (Path(__file__).parent / "inputs/wavelengths_new.csv").read_text()
    Path("new.csv").write_text(text.replace("1100", first))
    cli("predict out/model.json new.csv")
    predicted = pd.read_csv("outputs/new/predictions.csv")["prediction"]
    assert predicted.tolist() == approx([10.323, 11.348, 5.753], abs=0.6)

"""Files as people save them are read, or refused with a remedy that works."""

import re
from pathlib import Path
from zipfile import ZipFile

import pandas as pd
import pytest
from pytest import approx

from bagrisk.tables.named_table import NamedTable
from tests.fit.results import INPUTS, predictions, slopes, squared_error, summary

pytestmark = pytest.mark.usefixtures("blank_figures")

QUICK = "--target y --ridge 0,1"


def test_merged_cells_are_filled_down(fit):
    fit("merged.xlsx", f"{QUICK} --groups plot")
    assert (summary()["groups"], summary()["skill"]) == (25, False)


def test_an_ods_file_has_merged_cells_and_hidden_rows_too(folder):
    def row(*cells, extra=""):
        return f"<table:table-row {extra}>{''.join(cells)}</table:table-row>"

    def cell(text, extra=""):
        value = f'office:value-type="string" {extra}'
        return f"<table:table-cell {value}><text:p>{text}</text:p></table:table-cell>"

    rows = [
        row(cell("g"), cell("y")),
        row(cell("a", 'table:number-rows-spanned="3"'), cell(1)),
        row("<table:covered-table-cell/>", cell(2), extra='table:number-rows-repeated="2"'),
        row(cell("b"), cell(3), extra='table:visibility="collapse"'),
    ]
    with ZipFile(INPUTS / "error.ods") as old, ZipFile("t.ods", "w") as new:
        for name in old.namelist():
            content = old.read(name).decode()
            new.writestr(
                name, re.sub("<table:table-row.*</table:table-row>", "".join(rows), content)
            )
    table = NamedTable(Path("t.ods"), ["y"])
    assert (table.columns[0], table.hidden_lines) == (("a", "a", "a", "b"), {5})


@pytest.mark.parametrize(
    ("name", "printed"),
    [
        ("digit_classes.csv", "categories  grade (3), band (3), insured (2)"),
        ("units_row.csv", "60 rows, without 1 of units"),
        ("hidden_rows.xlsx", "hidden      20 of the rows"),
        ("really_xlsx.xls", "sheet 'Sheet': 30 rows"),
        ("really_text.xls", "really_text.xls: 30 rows"),
    ],
)
def test_the_first_lines_say_what_was_read(fit, name, printed):
    assert printed in fit(name, f"{QUICK} --folds 0").stdout


@pytest.mark.parametrize("flag", ["--categories region", "--keep region --missing median"])
def test_a_class_named_na_can_be_kept(fit, cli, flag):
    assert "If it names a class, give --keep region" in fit("class_na.csv", QUICK, 2).stderr
    fit("class_na.csv", f"{QUICK} {flag}")
    assert summary()["r2"] == approx(0.98, abs=0.01)
    assert squared_error(predictions(cli, "class_na.csv")) < 0.1


def test_per_cent_signs_are_read_as_a_spreadsheet_holds_them(fit, cli):
    fit("percent.csv", QUICK)
    with_signs, table = slopes(), pd.read_csv("percent.csv")
    shares = table["humidity"].str.removesuffix("%").astype(float) / 100
    table.assign(humidity=shares).to_csv("t.csv", index=False)
    cli(f"fit t.csv {QUICK} --out out")
    assert with_signs == approx(slopes())
    Path("t.csv").write_text(Path("percent.csv").read_text().replace("27.57%", "27.57"))
    assert "a per cent sign, or none" in cli(f"fit t.csv {QUICK}", status=2).stderr


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("cp850.csv", "not text in UTF-8, UTF-16 or Windows-1252; save it as UTF-8"),
        ("mixed_formulas.xlsx", "cell D3: its formula was never calculated"),
        ("error.ods", "line 5, column 't': '#DIV/0!' is not a finite number"),
        ("empty_first.xlsx", "sheet 'data': it has no rows of numbers"),
    ],
)
def test_what_cannot_be_read_is_refused_with_its_cause(fit, name, message):
    assert message in fit(name, f"{QUICK} --missing median", status=2).stderr


@pytest.mark.parametrize("content", [b"", b"\xef\xbb\xbf"])
def test_an_empty_file_is_called_empty(cli, content):
    Path("t.csv").write_bytes(content)
    assert "the file is empty" in cli("fit t.csv --target y", status=2).stderr


def test_a_cell_that_is_no_date_is_named(cli):
    Path("t.csv").write_text((INPUTS / "dates.csv").read_text().replace("2021-02-01", "soon"))
    errors = cli("fit t.csv --target y --keep date", status=2).stderr
    assert "line 6, column 'date': 'soon' is not a date" in errors

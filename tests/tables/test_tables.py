"""Tables as people save them."""

import contextlib

import numpy as np
import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from bagrisk.core.errors import InputError
from bagrisk.results.csv_output import csv_bytes
from bagrisk.tables import training_data as training
from bagrisk.tables.number_files import read_numbers
from bagrisk.tables.roles import ColumnFlags
from bagrisk.tables.sheets import Reading

NAMES = ["größe", "a b", "y"]
VALUES = [[1.5, -2.0, 3e-5], [0.25, 4.0, 1234.5], [7.0, 0.125, -1.0]]

styles = st.fixed_dictionaries(
    {
        "marks": st.sampled_from([",.", ";.", ";,", "\t.", "\t,", "|."]),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "newline": st.sampled_from(["\n", "\r\n", "\r"]),
        "cell": st.sampled_from(["{}", '"{}"', " {} ", ' "{}"']),
        "above": st.sampled_from(
            ["", "Results for May", "# a, comment, with, 4 commas", "Run 7{0}{0}"]
        ),
        "between": st.sampled_from([None, "", "{0}{0}"]),
        "trailing": st.booleans(),
    }
)


def read_training_data(path, target, **reading):
    return training.read_training_data(path, ColumnFlags([target]), Reading(**reading))[0]


def save(path, rows, style):
    delimiter, decimal = style["marks"]

    def line(cells):
        texts = [c if isinstance(c, str) else repr(c).replace(".", decimal) for c in cells]
        return delimiter.join([*map(style["cell"].format, texts), *[""] * style["trailing"]])

    lines = [style["above"].format(delimiter), *map(line, rows)]
    if style["between"] is not None:
        lines.insert(2, style["between"].format(delimiter))
    path.write_bytes(style["newline"].join(lines).encode(style["encoding"]))
    return path


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    return tmp_path_factory.mktemp("tables") / "table.csv"


def holding(path, text):
    path.write_text(text, encoding="utf-8")
    return path


@settings(max_examples=400)
@given(style=styles)
def test_a_named_table_reads_the_same_in_any_style(path, style):
    data = read_training_data(save(path, [NAMES, *VALUES], style), "Y")
    assert (data.columns, data.target) == (NAMES[:2], "y")
    assert np.c_[data.rows.values, data.rows.response].tolist() == VALUES


@settings(max_examples=400)
@given(style=styles, header=st.booleans())
def test_an_array_reads_the_same_in_any_style(path, style, header):
    assert read_numbers(save(path, [NAMES] * header + VALUES, style)).values.tolist() == VALUES


@pytest.mark.parametrize(
    "text",
    [
        "2.5\n1\n0.5",
        "eigenvalue\n2.5\n1\n0.5\n",
        "eigenvalue\n2,5\n1,0\n0,5\n",
        "2,5\n1\n0,5",
        "2,5;\n1,0;\n0,5;",
        '"","x"\n"1",2.5\n"2",1\n"3",0.5',
        ",0\n0,2.5\n1,1.0\n2,0.5",
        '"x"\n"1" 2.5\n"2" 1\n"3" 0.5',
        "PC1,2.5\nPC2,1\nPC3,0.5",
        "# from NumPy\n2.5e+00\n1.0e+00\n# a remark\n5.0e-01",
        "2.5 1  0.5",
    ],
)
def test_a_column(path, text):
    values = read_numbers(holding(path, text), may_be_one_column=True).values
    assert values.ravel().tolist() == [2.5, 1, 0.5]


def test_workbooks_and_arrays(tmp_path):
    pd.DataFrame(VALUES, columns=NAMES).to_excel(tmp_path / "t.xlsx", startrow=2, startcol=1)
    np.save(tmp_path / "t.npy", np.array(VALUES))
    assert read_numbers(tmp_path / "t.xlsx").values.tolist() == VALUES
    assert read_numbers(tmp_path / "t.npy").values.tolist() == VALUES
    assert read_training_data(tmp_path / "t.xlsx", "y").columns == NAMES[:2]


def test_a_byte_order_mark_and_one_bad_byte(path):
    path.write_bytes(b"\xef\xbb\xbf100\n2\n1\n# caf\xe9\n")
    assert read_numbers(path, may_be_one_column=True).values.ravel().tolist() == [100, 2, 1]


@pytest.mark.parametrize(("text", "decimal"), [("1.234,5;2\n7;1", ","), ("1,234.5;2\n7;1", ".")])
def test_a_decimal_mark_that_is_given(path, text, decimal):
    data = read_training_data(holding(path, f"a;y\n{text}"), "y", decimal=decimal)
    assert data.rows.values.ravel().tolist() == [1234.5, 7]


def test_an_error_in_a_workbook_is_not_a_blank_row(tmp_path):
    pd.DataFrame({"t": [2, "#DIV/0!", 1]}).to_excel(tmp_path / "t.xlsx", index=False)
    with pytest.raises(InputError, match="line 3, column 1: '#DIV/0!'"):
        read_numbers(tmp_path / "t.xlsx")


def test_a_value_in_a_workbook_s_far_corner_is_refused_quickly(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(InputError, match=r"not a workbook that can be read .*limit"):
        read_numbers(tmp_path / "t.xlsx")


def test_a_pickle_is_never_loaded(tmp_path):
    np.save(tmp_path / "t.npy", np.array([{}], dtype=object))
    with pytest.raises(InputError, match=r"not an \.npy array of numbers"):
        read_numbers(tmp_path / "t.npy")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('"1,234";2\n"5,678";3', "line 1, column 1: the comma in '1,234' could mark"),
        ("1,5;2.5\n3;4", "could mark decimals or thousands"),
        ("1,2,3\n4,5\n6,7,8", "line 2: this row has 2 cells and most have 3"),
        ("1,2\n4,5,6\n6,7,8", "line 1: this row has 2 cells"),
        ("1,NA,3\n4,5,6\n7,8,9", "line 1, column 2: 'NA' is not a finite number"),
        ("1,,3\n4,5,6\n7,8,9", "line 1, column 2: the cell is empty"),
        ("1,abc,3\n4,5,6\n7,8,9", "line 1, column 2: 'abc'"),
        ("nan\n1\n2", "line 1, column 1: 'nan'"),
        ("1.5x\n1\n2", "line 1, column 1: '1.5x'"),
        ("t\nabout 2.5\n1\n2", "line 2: this row has 2 cells"),
        ("<0.1\n1\n2", "line 1, column 1: '<0.1'"),
        (",t\nPC1,2\nPC2,1\nTotal,3", "line 4: this looks like a summary"),
        ("1_0\n1\n2", "line 1, column 1: '1_0'"),
        ("0,1,2\n1.5,2.5,3.5", "column numbers that pandas writes"),
        ("1\n1e200", "line 2, column 1: 1e.200 is not a number within"),
        ("digit,p1,p2\n0,1,2\n1,3,4\n2,5,6", "line 2, column 1: .*labels of the rows"),
        ("digit,p1,p2\n3,1.5,2.5\n5,3.5,4.5\n8,5.5,6.5", "labels of the rows"),
        ("2.378;1\n795;2", "the point in '2.378' could mark"),
        ("just words", "no rows of numbers"),
        ("\n\n", "empty"),
    ],
)
def test_an_ambiguous_array_is_refused(path, text, message):
    with pytest.raises(InputError, match=message):
        read_numbers(holding(path, text))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,a,y\n1,2,3\n4,5,6", "line 1: columns 1 and 2 are both named 'a'"),
        ("1,2,3\n4,5,6", "it has no header"),
        ("a,b,yy\n1,2,3\n4,5,6", r"no column is named 'y' \(did you mean yy\?\)"),
        ("a,y\n1,5,3\n1,5,6", "the header has 2 names and the rows have 3"),
        ("a,,y\n1,2,3\n4,5,6", "column 2: it has no name"),
        ("a,b,y\n1,2,3\n4,,6", "line 3, column 'b': the cell is empty"),
        ("a,b,y\nNA,NA,NA\n4,5,6\n1,2,3", "line 2, column 'y': 'NA'"),
        ("a,b,y\n1,x,3\n4,5,6\n2,7,1", "line 2, column 'b': 'x' is not a finite number"),
        ("a,b,y\n1,5.1 mmol/L,3\n4,6.2 mmol/L,6", "line 2, column 'b'"),
        ("a,y\n1,#DIV/0!\n4,6\n2,1", "'#DIV/0!' is not a finite number"),
        ("a y\nr1 1 3\nr2 4 6", "give --row-names"),
        ("a;y\n1.234,5;1\n2,5;3", "give --decimal ,"),
        ("a,y\n1,2\n2,999\n4,1\n3,5\n3,4", "999 is far from the other values"),
        ("a,b,y\n1,5,2\n2,3,3\n6,1,4\n3,3,7\n3.0,3.0,4.0", "line 6: this looks like a summary"),
        ("a,dose,y\n1,5 mg,3\n4,7 mg,6", "line 2, column 'dose': '5 mg'"),
        ("a,share,y\n1,5%,3\n4,7,6", "column 'share'"),
        ("id,a,y\nann,1,2\nbob,2,5\nAverage,1.5,3.5", "line 4: this looks like a summary"),
        ("a,y\n1,2\n2,0.1\n3,1\n4,0.2\n10,3.3", "line 6: this looks like a summary"),
        ("a,y\n1,2", "one row"),
        ("id,y\nann,1\nbob,2", "no column of numbers"),
    ],
)
def test_an_ambiguous_table_is_refused(path, text, message):
    with pytest.raises(InputError, match=message):
        read_training_data(holding(path, text), "y")


@pytest.mark.parametrize(
    "text",
    [
        ",a,y\n0,1,3\n1,4,6",
        "Unnamed: 0,a,y\n0,1,3\n1,4,6",
        '"a" "y"\n"1" 1 3\n"2" 4 6',
        "sample,a,y\nann,1,3\nbob,4,6",
        ",a,day,y\n0,1,2026-01-01,3\n1,4,2026-01-02,6",
        "# a y\n1 3\n4 6",
        "a,y\n1,3\n#2,9\n4,6",
        "id,a,y\n#1,1,3\n#2,4,6",
        "id,a,y\nrun_1,1,3\n#run_2,7,7\nrun_3,4,6",
        "name;note;a;y\nann;x, y;1,0;3\nbob;z;4,0;6",
        "name\ta\ty\nsample 1 of 2\t1\t3\nsample 2 of 2\t4\t6",
    ],
)
def test_an_index_or_row_names_are_never_features(path, text):
    data = read_training_data(holding(path, text), "y")
    assert (data.columns, data.rows.values.tolist()) == (["a"], [[1], [4]])


def test_wavelengths_can_be_names(path):
    data = read_training_data(holding(path, "y,900,902\n1,2,3\n4,5,6"), "y")
    assert (data.columns, data.rows.response.tolist()) == (["900", "902"], [1, 4])


@settings(max_examples=600)
@given(text=st.text('0123.,;\t"\n\n\n -ey#a²', max_size=40))
def test_any_text_is_read_or_refused(path, text):
    holding(path, text)
    with contextlib.suppress(InputError):
        assert np.isfinite(read_numbers(path, may_be_one_column=True).values).all()
    with contextlib.suppress(InputError):
        assert np.isfinite(read_training_data(path, "y").rows.values).all()


def test_written_cells():
    table = pd.DataFrame({"=x": ["=1+1", "-3", "a,b"], "v": [0.1 + 0.2, np.inf, np.nan]})
    assert csv_bytes(table) == b"'=x,v\n'=1+1,0.30000000000000004\n-3,inf\n\"a,b\",\n"

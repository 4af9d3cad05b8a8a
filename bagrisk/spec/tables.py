"""The settings `data` and `test_data`, and the flags that stand for the options of `data`."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Literal, get_args

from bagrisk.core.parts import POPULATIONS, names_in
from bagrisk.spec.kinds import (
    TRUTHS,
    File,
    Form,
    Kind,
    Number,
    OneOf,
    Schema,
    Several,
    Switch,
    Text,
    one_of,
)

if TYPE_CHECKING:
    from bagrisk.files.documents import Entry

BUNDLED_TABLES = ("digits", "protein")
_COLUMNS, _NAME = Several(Text(4000)), Text(4000)
WHOLE_TABLE = "table"
MissingRule = Literal["refuse", "drop", "median"]


class _Standardize(Kind):
    """The values of the option `standardize`: true, false, or the word `table`."""

    def read(self, entry: "Entry") -> bool | str:
        text = entry.text.casefold()
        if text not in (*TRUTHS, WHOLE_TABLE):
            raise entry.refuse(self.allowed())
        return TRUTHS.get(text, WHOLE_TABLE)

    def allowed(self) -> str:
        return f"true, false or {WHOLE_TABLE}"

    def schema(self) -> Schema:
        return {"anyOf": [Switch().schema(), {"const": WHOLE_TABLE}]}


# Each option of a table, with its line in `--help`. Specs, flags and Python take them from here.
PREPARING: dict[str, tuple[Kind, str]] = {
    "rows": (Number(3, 1e9, integer=True), "Use only this many of the table's rows."),
    "test_rows": (Number(1, 1e9, integer=True), "Test each fit on at most this many rows."),
    "standardize": (
        _Standardize(),
        "Scale each column on the training rows (true), on the whole table (table), or not "
        "(false, or --no-standardize). [default: true]",
    ),
    "intercept": (Switch(), "Whether each member has an intercept. [default: true]"),
}
OF_COLUMNS: dict[str, tuple[Kind, str]] = {
    "groups": (_NAME, "A column whose groups are held out together, or none. [default: found]"),
    "time": (_NAME, "A column of times, to test on later rows, or none. [default: found]"),
    "features": (_COLUMNS, "Fit only these columns: names, nm* or 900:1700."),
    "drop": (_COLUMNS, "Leave these columns out."),
    "categories": (_COLUMNS, "Fit these columns as categories."),
    "keep": (_COLUMNS, "Fit these columns as they are: a date, a counter."),
    "missing": (
        one_of(*get_args(MissingRule)),
        "What a missing cell does: refuse, drop or median. [default: refuse]",
    ),
    "na": (_COLUMNS, "Further marks of a missing value."),
    "positive": (_NAME, "Of two classes, the one that is 1. [default: the last]"),
}
OF_FILE: dict[str, tuple[Kind, str]] = {
    "sheet": (_NAME, "The sheet of a workbook. [default: the first visible]"),
    "transpose": (Switch(), "The samples are the file's columns."),
    "decimal": (one_of(".", ","), "The decimal mark."),
    "row_names": (Switch(), "The first column names the rows."),
}
READING = OF_COLUMNS | OF_FILE
TABLE_OPTIONS = {"target": (_NAME, "The table's column to predict."), **PREPARING, **READING}
_PREPARING = {name: kind for name, (kind, _) in PREPARING.items()}
DATA = OneOf(
    lambda: [*BUNDLED_TABLES, *names_in(POPULATIONS)],
    (
        Form({"name": one_of(*BUNDLED_TABLES)}, _PREPARING, "{name: digits, rows: 1000}", "{name}"),
        Form(
            {"file": File(), "target": _NAME},
            _PREPARING | {name: kind for name, (kind, _) in READING.items()},
            "{file: PATH, target: COLUMN}",
            "{target} in {file}",
        ),
    ),
)


class _FormOrPath(OneOf):
    """The reader of a setting that is written either as {file: PATH, ...} or as a bare path."""

    def read(self, entry: "Entry") -> Any:
        return super().read(
            replace(entry, value={"file": entry}) if isinstance(entry.value, str) else entry
        )

    def schema(self) -> Schema:
        return {"anyOf": [super().schema(), File().schema()]}


TEST_DATA = _FormOrPath(
    tuple, (Form({"file": File()}, {"sheet": _NAME}, "{file: PATH}", "tested on {file}"),)
)


def is_table(data: object) -> bool:
    """Return whether a value of the setting `data` names a table, not a synthetic population."""
    return data is not None and data not in POPULATIONS


def spelt_out(entry: "Entry", options: "Mapping[str, Entry]") -> "Entry":
    """Return a spec's entry for the setting `data` in its long form, a mapping of options.

    A bare path becomes {file: PATH}. `options` come from command-line flags such as `--target`, and
    are added to the mapping. The name of a bundled data set stays as it is if there are none.
    """
    value = entry.value
    if isinstance(value, list):
        return replace(entry, value=[spelt_out(item, options) for item in value])
    if isinstance(value, str):
        is_named = value.casefold() in DATA.names() and entry.array is None
        if is_named and not options:
            return entry
        value = {"name" if is_named else "file": entry}
    return entry if value is None else replace(entry, value=value | dict(options), array=None)

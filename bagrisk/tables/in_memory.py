"""A DataFrame in place of a file. It goes through the same reader, and so gets the same checks."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd
from pandas.api.types import infer_dtype

from bagrisk.core.errors import InputError, excerpt


@dataclass(frozen=True)
class ColumnTypes:
    """What a DataFrame's dtypes say of its columns, and CSV cannot. Columns are given by name.

    `categories` have the dtype `category`. `digits` are strings that spell whole numbers.
    """

    categories: tuple[str, ...] = ()
    digits: tuple[str, ...] = ()


@dataclass(frozen=True)
class TypedFile:
    """A table's file together with its columns' types. It prints as its path."""

    path: Path
    types: ColumnTypes

    def __str__(self) -> str:
        return str(self.path)


class InMemoryTable:
    """A table as CSV with its columns' types, which compares and prints by its contents."""

    def __init__(self, table: pd.DataFrame) -> None:
        self._text, self.shape = _writable(table).to_csv(index=False), table.shape
        self._types = _column_types(table)
        types = "" if self._types == ColumnTypes() else repr(self._types)
        self._digest = hashlib.sha256((self._text + types).encode()).hexdigest()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, InMemoryTable) and self._digest == other._digest

    def __hash__(self) -> int:
        return hash(self._digest)

    def __repr__(self) -> str:
        return f"table {self.shape[0]}×{self.shape[1]} ({self._digest[:6]})"

    @contextmanager
    def as_file(self) -> Iterator[TypedFile]:
        """Write the table to a temporary file for the readers. No error shows that file's name."""
        with TemporaryDirectory() as folder:
            (path := Path(folder, "table.csv")).write_text(self._text, encoding="utf-8", newline="")
            try:
                yield TypedFile(path, self._types)
            except InputError as error:
                raise InputError(str(error).replace(str(path), str(self))) from None


def _writable(table: pd.DataFrame) -> pd.DataFrame:
    """Return the table with durations as days and periods as dates. Both would be read as words."""
    table = table.copy(deep=False)
    for place, (name, dtype) in enumerate(table.dtypes.items()):
        if isinstance(dtype, pd.PeriodDtype):
            table.isetitem(place, table.iloc[:, place].dt.start_time)
        elif dtype.kind == "m":
            table.isetitem(place, table.iloc[:, place] / pd.Timedelta(days=1))
        elif dtype.kind == "c":
            raise InputError(
                f"the column {excerpt(str(name))} holds complex numbers; "
                "give its real and imaginary parts as two columns"
            )
    return table


def _column_types(table: pd.DataFrame) -> ColumnTypes:
    categories, strings = [], {}
    for name, column in table.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            categories.append(str(name))
        elif infer_dtype(column) == "string":
            strings[str(name)] = column.dropna()
    if len(strings) == table.shape[1]:  # it was read without types, so they say nothing
        return ColumnTypes()
    digits = [name for name, column in strings.items() if column.str.isdigit().all()]
    return ColumnTypes(tuple(categories), tuple(digits))

"""Using a DataFrame in place of a file, through the same reader and so with the same checks."""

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
    """The facts about columns that a DataFrame's dtypes hold, and that a CSV file would lose.

    Attributes
    ----------
    categories : the names of the columns with the dtype `category`.
    digits : the names of the columns of strings that spell whole numbers.
    """

    categories: tuple[str, ...] = ()
    digits: tuple[str, ...] = ()


@dataclass(frozen=True)
class TypedFile:
    """The path of a table's file, together with its columns' types. It prints as the path."""

    path: Path
    types: ColumnTypes

    def __str__(self) -> str:
        return str(self.path)


class InMemoryTable:
    """A snapshot of a DataFrame as CSV text with column types, compared by its contents."""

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
        """Yield the table as a temporary CSV file, for the readers that need a path.

        An `InputError` raised inside the block names this table, and not the temporary file.
        """
        with TemporaryDirectory() as folder:
            (path := Path(folder, "table.csv")).write_text(self._text, encoding="utf-8", newline="")
            try:
                yield TypedFile(path, self._types)
            except InputError as error:
                raise InputError(str(error).replace(str(path), str(self))) from None


def _writable(table: pd.DataFrame) -> pd.DataFrame:
    """Return the table with durations as days and periods as dates, for writing as CSV.

    Both would otherwise be read back as words. A column of complex numbers is refused.
    """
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

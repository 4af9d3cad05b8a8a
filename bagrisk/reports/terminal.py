"""Tables for the terminal, in plain text, with one line for each row."""

import shutil
import textwrap
from collections.abc import Iterator, Sequence

import pandas as pd

from bagrisk.spec.own import is_param

MOST_ROWS = 40
LONGEST_TEXT = 30
GAP = "  "  # between columns
Columns = dict[str, list[str]]  # by name: the heading and the cells, all of one width


def table_text(
    table: pd.DataFrame,
    names: Sequence[str],
    results: Sequence[str],
    extras: Sequence[str] = (),
    *,
    most_rows: int = MOST_ROWS,
    remark: str | None = None,
) -> str:
    """Return a table as text that fits the terminal's width.

    If the names and the results cannot stand side by side, the table is printed in several parts,
    and a number in front of each row ties those together.

    Parameters
    ----------
    names : the columns that tell the rows apart.
    results : the further columns that are always shown.
    extras : columns that are shown, in this order, as far as there is room.
    most_rows : how many rows to show. The rest are only counted.
    remark : a column of sentences, each of which is printed under its row.
    """
    rows, width = table.head(most_rows), shutil.get_terminal_size().columns
    columns = {
        name: _aligned([name, *(_cell(name, value) for value in rows[name])])
        for name in (*names, *results, *extras)
    }
    optional = [name for name in extras if name not in (*names, *results)]
    while optional and _width(columns) > width:
        del columns[optional.pop()]
    *parts, last = (_lines(part) for part in _parts(columns, width, len(rows)))
    if remark:
        last = last or [""] * (len(rows) + 1)
        last[1:] = map("{}\n{}".format, last[1:], (wrapped(text, 4) for text in rows[remark]))
    if len(table) > len(rows):
        last.append(f"... and {len(table) - len(rows):,} more")
    return "\n\n".join("\n".join(lines).strip("\n") for lines in (*parts, last)) + "\n"


def naming_columns(table: pd.DataFrame, names: Sequence[str]) -> list[str]:
    """Return the columns among `names` that are needed to tell a printed table's rows apart.

    If `label` is one of the `names`, it is kept, with only those others that distinguish rows of
    the same label. Otherwise all are kept.
    """
    if "label" not in names:
        return list(names)
    cells, kept = table[list(names)].astype(str), list(names)
    distinct = len(cells.drop_duplicates())
    idle_in_some = [name for name in names if table[name].isna().any()]
    for name in (*idle_in_some, *reversed(names)):  # in the order in which they are best left out
        others = [other for other in kept if other != name]
        if name != "label" and len(cells[others].drop_duplicates()) == distinct:
            kept = others
    return kept


def shared_columns(table: pd.DataFrame, names: Sequence[str]) -> list[str]:
    """Return those of the named columns that have one and the same value in every row."""
    return [name for name in names if table[name].nunique(dropna=False) == 1]


def shared_text(table: pd.DataFrame, names: Sequence[str]) -> list[str]:
    """Return a heading such as "With n=100, gamma=2:" for the values that a table's rows share.

    The values are the first row's, in the columns `names`. The list is empty if there are none.
    """
    cells = {name: _cell(name, table[name].iloc[0]) for name in names}
    pairs = [f"{name}={cell}" for name, cell in cells.items() if cell]
    return [wrapped(f"With {', '.join(pairs)}:")] if pairs else []


def wrapped(text: str, indent: int = 0) -> str:
    """Return text in lines of the terminal's width, each indented by `indent` spaces."""
    return textwrap.fill(
        text,
        max(shutil.get_terminal_size().columns, indent + 20),
        initial_indent=" " * indent,
        subsequent_indent=" " * indent,
        break_long_words=False,
        break_on_hyphens=False,
    )


def _parts(columns: Columns, width: int, rows: int) -> Iterator[Columns]:
    """Split a table's columns into groups that each fit `width` characters, and yield the groups.

    If there are several, each starts with a column that numbers the `rows` rows.
    """
    if _width(columns) <= width:
        yield columns
        return
    numbers = {"#": _aligned(["#", *map(str, range(1, rows + 1))])}
    part = numbers
    for name, cells in columns.items():
        if part is not numbers and _width(part | {name: cells}) > width:
            yield part
            part = numbers
        part = part | {name: cells}
    yield part


def _lines(columns: Columns) -> list[str]:
    return [GAP.join(cells).rstrip() for cells in zip(*columns.values(), strict=True)]


def _aligned(cells: list[str]) -> list[str]:
    widest = max(map(len, cells))
    return [cell.rjust(widest) for cell in cells]


def _width(columns: Columns) -> int:
    return len(GAP.join(cells[0] for cells in columns.values()))


def _cell(column: str, value: object) -> str:
    """Return a value as short text.

    A user's parameter keeps its decimal point, since 1.0 and 1 may differ to their code.
    """
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        if value.is_integer() and abs(value) < 1e6:
            return f"{value:.1f}" if is_param(column) else f"{value:.0f}"
        return f"{value:.5g}"
    text = " ".join(str(value).split())
    return text if len(text) <= LONGEST_TEXT else f"{text[:14]}..{text[-14:]}"

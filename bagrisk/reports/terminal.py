"""Tables for the terminal, in plain text."""

import shutil
import textwrap
from collections.abc import Sequence

import pandas as pd

from bagrisk.spec.own import is_param

MOST_ROWS = 40
LONGEST_TEXT = 30


def table_text(
    table: pd.DataFrame,
    names: Sequence[str],
    results: Sequence[str],
    extras: Sequence[str] = (),
    *,
    most_rows: int = MOST_ROWS,
    remark: str | None = None,
    may_stack: bool = True,
) -> str:
    """The columns that name each row, its results, and as many of the extras as fit.

    Where the names leave no room, each row takes a line for its names and one for its results,
    if it `may_stack`.
    """
    rows, width = table.head(most_rows), shutil.get_terminal_size().columns
    columns = {
        name: [name, *map(_param_cell if is_param(name) else _cell, rows[name])]
        for name in (*names, *results, *extras)
    }
    shown, stacked = list(columns), may_stack and _width(columns, [*names, *results]) > width
    shown = [name for name in shown if not (stacked and name in names)]
    while shown and _width(columns, shown) > width and shown[-1] not in (*names, *results):
        shown.pop()
    aligned = [
        [cell.rjust(max(map(len, columns[name]))) for cell in columns[name]] for name in shown
    ]
    lines = ["  ".join(column[0] for column in aligned)] if aligned else []
    for index in range(1, len(rows) + 1):
        if stacked:
            pairs = (f"{name}={columns[name][index]}" for name in names if columns[name][index])
            lines += textwrap.wrap(" ".join(pairs), width, subsequent_indent="  ")
        lines += ["  ".join(column[index] for column in aligned)] if aligned else []
        if remark:
            lines += [
                "    " + line for line in textwrap.wrap(rows[remark].iloc[index - 1], width - 4)
            ]
    if len(table) > len(rows):
        lines.append(f"... and {len(table) - len(rows):,} more")
    return "\n".join(lines) + "\n"


def _param_cell(value: object) -> str:
    """A user's parameter keeps its point, since 1.0 and 1 may differ to their code."""
    text = _cell(value)
    return f"{text}.0" if isinstance(value, float) and text.lstrip("-").isdigit() else text


def _cell(value: object) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:.0f}" if value.is_integer() and abs(value) < 1e6 else f"{value:.5g}"
    text = " ".join(str(value).split())
    return text if len(text) <= LONGEST_TEXT else f"{text[:14]}..{text[-14:]}"


def _width(columns: dict[str, list[str]], names: Sequence[str]) -> int:
    return sum(max(map(len, columns[name])) + 2 for name in names) - 2

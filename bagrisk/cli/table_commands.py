"""The options of `fit`, `predict` and `forecast`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from bagrisk.cli.console import Terminal, reported
from bagrisk.cli.options import Flags, Jobs, Out

if TYPE_CHECKING:
    from bagrisk.tables.roles import ColumnFlags


def _values(meaning: str) -> Any:
    return typer.Option(metavar="VALUES", help=meaning)


def _columns(meaning: str) -> Any:
    return typer.Option(metavar="COLUMNS", help=meaning)


def _switch(flag: str, meaning: str) -> Any:
    return typer.Option(flag, help=meaning, show_default=False)


def _checked_level(level: float | None) -> float | None:
    if level is not None and not 0 < level < 1:
        raise typer.BadParameter("give a share between 0 and 1, such as 0.95")
    return level


Rule = Literal["refuse", "drop", "median"]
Table = Annotated[Path, typer.Argument(help="Delimited text or a workbook, with a header.")]
Targets = Annotated[list[str], typer.Option(metavar="COLUMN", help="To predict. Repeatable.")]
GroupColumn = Annotated[
    str | None,
    typer.Option(metavar="COLUMN", help="Rows to hold out together, or none. [default: found]"),
]
TimeColumn = Annotated[
    str | None, typer.Option(metavar="COLUMN", help="Test on later rows, or none. [default: found]")
]
Positive = Annotated[
    str | None,
    typer.Option(metavar="CLASS", help="Of two classes, the one that is 1. [default: the last]"),
]
Features = Annotated[Flags, _columns("Fit only these: names, nm* or 900:1700.")]
Drop = Annotated[Flags, _columns("Leave these out.")]
Categories = Annotated[Flags, _columns("Fit these as categories.")]
Keep = Annotated[Flags, _columns("Fit these as they are: a date, a counter.")]
Missing = Annotated[Rule, typer.Option(help="What a missing cell does.")]
Codes = Annotated[Flags, typer.Option(metavar="CODES", help="Further marks of a missing value.")]
SheetName = Annotated[
    str | None, typer.Option(metavar="NAME", help="Of a workbook. [default: the first visible]")
]
Transpose = Annotated[bool, _switch("--transpose", "The samples are the file's columns.")]
Decimal = Annotated[Literal[".", ","] | None, typer.Option(help="The decimal mark.")]
RowNames = Annotated[bool, _switch("--row-names", "The first column names the rows.")]


@reported()
def fit(
    table: Table,
    target: Targets,
    groups: GroupColumn = None,
    time: TimeColumn = None,
    positive: Positive = None,
    level: Annotated[
        float,
        typer.Option(callback=_checked_level, metavar="SHARE", help="The intervals' coverage."),
    ] = 0.9,
    features: Features = None,
    drop: Drop = None,
    categories: Categories = None,
    keep: Keep = None,
    missing: Missing = "refuse",
    na: Codes = None,
    theta: Annotated[Flags, _values("Shares of rows in a bag.")] = None,
    ridge: Annotated[Flags, _values("Penalties.")] = None,
    bags: Annotated[Flags, _values("Ensemble sizes. [default: 50]")] = None,
    sampling: Annotated[Flags, _values("Samplings. [default: subsample]")] = None,
    column_share: Annotated[Flags, _values("Shares of columns in a member. [default: 1]")] = None,
    standardize: Annotated[
        bool | None,
        _switch("--standardize/--no-standardize", "Scale each column, or not. [default: try both]"),
    ] = None,
    no_intercept: Annotated[bool, _switch("--no-intercept", "Fit none.")] = False,
    folds: Annotated[
        int | None, typer.Option(min=0, metavar="K", help="0 skips cross-validation. [default: 5]")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="For the bags and the folds.")] = 0,
    sheet: SheetName = None,
    transpose: Transpose = False,
    decimal: Decimal = None,
    row_names: RowNames = False,
    jobs: Jobs = None,
    out: Out = None,
) -> None:
    """Fit your own table, and estimate the error on new rows.

    It tries bagging over a grid of theta, and plain ridge over a grid of penalties. With --theta
    or --ridge, it tries just the combinations of those.
    """
    from bagrisk.commands.fit import read_search, run_fit
    from bagrisk.tables.sheets import Reading

    flags = {
        "theta": theta,
        "ridge": ridge,
        "bags": bags,
        "sampling": sampling,
        "column_share": column_share,
    }
    search = read_search(flags, seed=seed, intercept=not no_intercept, standardize=standardize)
    columns = _column_flags(
        target, features, drop, categories, keep, groups, missing, na, time, positive
    )
    reading = Reading(sheet, transpose, decimal, row_names)
    run_fit(table, columns, reading, search, folds, level, jobs, out, Terminal())


@reported()
def predict(
    model: Annotated[Path, typer.Argument(help="A model.json from fit.")],
    table: Annotated[Path, typer.Argument(help="A table with the model's columns, in any order.")],
    missing: Annotated[
        Rule | None, typer.Option(help="What a missing cell does. [default: as in the fit]")
    ] = None,
    level: Annotated[
        float | None,
        typer.Option(
            callback=_checked_level,
            metavar="SHARE",
            help="The intervals' coverage. [default: as in the fit]",
        ),
    ] = None,
    na: Codes = None,
    sheet: SheetName = None,
    transpose: Transpose = False,
    decimal: Decimal = None,
    row_names: RowNames = False,
    out: Out = None,
) -> None:
    """Apply a fitted model to a table."""
    from bagrisk.commands.fit import run_predict
    from bagrisk.tables.sheets import Reading

    reading = Reading(sheet, transpose, decimal, row_names)
    run_predict(model, table, reading, missing, _codes(na), level, out, Terminal())


@reported()
def forecast(
    table: Table,
    target: Targets,
    n: Annotated[
        Flags,
        typer.Option(
            "--n",
            metavar="SIZES",
            help="Numbers of rows, up to 8 times the table's. [default: 2, 4 and 8 times]",
        ),
    ] = None,
    groups: GroupColumn = None,
    time: TimeColumn = None,
    positive: Positive = None,
    features: Features = None,
    drop: Drop = None,
    categories: Categories = None,
    keep: Keep = None,
    missing: Missing = "refuse",
    na: Codes = None,
    sheet: SheetName = None,
    transpose: Transpose = False,
    decimal: Decimal = None,
    row_names: RowNames = False,
    out: Out = None,
) -> None:
    """Say how much more rows would lower the error on your table.

    The forecast is for ridge regression, tuned by leave-one-out. The rows must be independent:
    where groups or time are held out, it gives the reason and no number.
    """
    from bagrisk.commands.forecast import run_forecast
    from bagrisk.tables.sheets import Reading

    columns = _column_flags(
        target, features, drop, categories, keep, groups, missing, na, time, positive
    )
    reading = Reading(sheet, transpose, decimal, row_names)
    run_forecast(table, columns, reading, n, out, Terminal())


def _column_flags(
    target: list[str],
    features: Flags,
    drop: Flags,
    categories: Flags,
    keep: Flags,
    groups: str | None,
    missing: Rule,
    na: Flags,
    time: str | None,
    positive: str | None,
) -> "ColumnFlags":
    from bagrisk.tables.roles import ColumnFlags

    return ColumnFlags(
        target,
        features or (),
        drop or (),
        categories or (),
        keep or (),
        groups,
        missing,
        _codes(na),
        time,
        positive,
    )


def _codes(texts: Flags) -> list[str]:
    return [code.strip() for text in texts or () for code in text.split(",")]

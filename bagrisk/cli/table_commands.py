"""The commands `fit`, `predict` and `forecast`, which read a user's table."""

from pathlib import Path
from typing import Annotated, Any

import typer

from bagrisk.cli.console import Terminal, reported
from bagrisk.cli.options import Flags, Jobs, Out, table_flags, taking
from bagrisk.spec.tables import OF_FILE, READING, TABLE_OPTIONS, MissingRule


def _values(meaning: str) -> Any:
    return typer.Option(metavar="VALUES", help=meaning)


def _level(remark: str = "") -> Any:
    """Return the flag `--level`, with a `remark` after its help."""

    def checked(level: float | None) -> float | None:
        if level is not None and not 0 < level < 1:
            raise typer.BadParameter("give a share between 0 and 1, such as 0.95")
        return level

    return typer.Option(callback=checked, metavar="SHARE", help=f"The intervals' coverage.{remark}")


Table = Annotated[Path, typer.Argument(help="Delimited text or a workbook, with a header.")]
Targets = Annotated[
    list[str], typer.Option(metavar="NAMES", help=f"{TABLE_OPTIONS['target'][1]} Repeatable.")
]
AS_IN_FIT = " [default: as in the fit]"


@reported()
@taking(table_flags(READING))
def fit(
    table: Table,
    target: Targets,
    level: Annotated[float, _level()] = 0.9,
    theta: Annotated[Flags, _values("Shares of rows in a bag.")] = None,
    ridge: Annotated[Flags, _values("Penalties.")] = None,
    bags: Annotated[Flags, _values("Ensemble sizes. [default: 50]")] = None,
    sampling: Annotated[Flags, _values("Samplings. [default: subsample]")] = None,
    column_share: Annotated[Flags, _values("Shares of columns in a member. [default: 1]")] = None,
    standardize: Annotated[
        bool | None, typer.Option(help="Scale each column, or not. [default: try both]")
    ] = None,
    no_intercept: Annotated[bool, typer.Option("--no-intercept", help="Fit none.")] = False,
    folds: Annotated[
        int | None, typer.Option(min=0, metavar="K", help="0 skips cross-validation. [default: 5]")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="For the bags and the folds.")] = 0,
    jobs: Jobs = None,
    out: Out = None,
    **options: Any,
) -> None:
    """Fit your own table, and estimate the error on new rows.

    It tries bagging over a grid of theta, and plain ridge over a grid of penalties. With --theta
    or --ridge, it tries just the combinations of those.
    """
    from bagrisk.commands.fit import read_search, run_fit
    from bagrisk.tables.training_data import how_to_read

    flags = {
        "theta": theta,
        "ridge": ridge,
        "bags": bags,
        "sampling": sampling,
        "column_share": column_share,
    }
    search = read_search(flags, seed=seed, intercept=not no_intercept, standardize=standardize)
    columns, reading = how_to_read(target, options)
    run_fit(table, columns, reading, search, folds, level, jobs, out, Terminal())


@reported()
@taking(table_flags(["na", *OF_FILE]))
def predict(
    model: Annotated[Path, typer.Argument(help="A model.json from fit.")],
    table: Annotated[Path, typer.Argument(help="A table with the model's columns, in any order.")],
    missing: Annotated[
        MissingRule | None, typer.Option(help=f"What a missing cell does.{AS_IN_FIT}")
    ] = None,
    level: Annotated[float | None, _level(AS_IN_FIT)] = None,
    out: Out = None,
    **options: Any,
) -> None:
    """Apply a fitted model to a table."""
    from bagrisk.commands.fit import run_predict
    from bagrisk.tables.training_data import how_to_read

    columns, reading = how_to_read([], options)
    run_predict(model, table, reading, missing, list(columns.na), level, out, Terminal())


@reported()
@taking(table_flags(READING))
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
    out: Out = None,
    **options: Any,
) -> None:
    """Say how much more rows would lower the error on your table.

    The forecast is for ridge regression, tuned by leave-one-out. The rows must be independent:
    where groups or time are held out, it gives the reason and no number.
    """
    from bagrisk.commands.forecast import run_forecast
    from bagrisk.tables.training_data import how_to_read

    columns, reading = how_to_read(target, options)
    run_forecast(table, columns, reading, n, out, Terminal())

"""The command `forecast` as a Python function."""

import os
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bagrisk.commands.forecast import forecast_table, ratios_at, read_sizes
from bagrisk.commands.python_listener import PythonListener
from bagrisk.commands.python_specs import TARGET, joined_table
from bagrisk.core.errors import InputError
from bagrisk.core.threads import one_thread
from bagrisk.files.documents import Place, from_python
from bagrisk.forecasting.method import forecast_dataset
from bagrisk.forecasting.outcomes import NoForecast
from bagrisk.reports.fit_text import target_note
from bagrisk.reports.forecast_text import EXTREME_ROWS, no_skill_text, refusal_text, repeats_text
from bagrisk.spec.kinds import check_keys
from bagrisk.spec.tables import READING, TABLE_OPTIONS
from bagrisk.tables.in_memory import InMemoryTable
from bagrisk.tables.training_data import TrainingData, how_to_read, read_training_data

Table: TypeAlias = str | os.PathLike[str] | pd.DataFrame | tuple[Any, Any]
_COLUMN_NAME = TABLE_OPTIONS["target"][0]
KINDS = {"target": _COLUMN_NAME, "time": _COLUMN_NAME} | {
    name: kind for name, (kind, _) in READING.items()
}


def forecast(
    data: Table, target: str | None = None, n: ArrayLike | None = None, **reading: object
) -> pd.DataFrame:
    """Forecast how far more rows would lower the squared error of ridge, tuned by leave-one-out.

    Parameters
    ----------
    data : path, DataFrame, or a pair (X, y)
        The table.
    target : str, optional
        The column to predict. A pair takes none.
    n : int or list of int, optional
        Numbers of rows, above the table's own and at most 8 times as many. By default they are 2,
        4 and 8 times as many.
    **reading
        The command's flags for reading a table, such as `missing="median"`, `drop=["id"]` or
        `groups="none"`.

    Returns
    -------
    DataFrame
        A row for each `n`. Its `ratio` is the error with that many rows over today's. `ratio_low`
        and `ratio_high` are meant to hold the truth four times in five. `error` is the ratio times
        today's leave-one-out error, which is itself far less certain.

    Raises
    ------
    InputError
        If the input cannot be used, or the table gets no forecast. The message gives the reason.

    Warns
    -----
    Note
        If the model shows no skill, or the table gives other cause to doubt the forecast.
    """
    sizes = None if n is None else read_sizes(from_python(n, Place("", key="n")))
    with one_thread():
        table = _read(data, {"target": target, **reading})
        outcome = forecast_dataset(table.rows)
        if isinstance(outcome, NoForecast):
            raise InputError(refusal_text(outcome, table))
        ratios = ratios_at(outcome, sizes)
    if note := target_note(table):
        PythonListener().tell(note)
    if not outcome.today.has_skill:
        PythonListener().tell(no_skill_text(outcome))
    if outcome.has_extreme_rows:
        PythonListener().tell(EXTREME_ROWS)
    if outcome.repeats:
        PythonListener().tell(repeats_text(outcome))
    return forecast_table(outcome, ratios)


def _read(data: Table, keywords: Mapping[str, object]) -> TrainingData:
    """Read a file or a table in memory as `fit` does, with `keywords` in place of its flags."""
    given = {name: value for name, value in keywords.items() if value is not None}
    entries = from_python(given, Place("")).as_mapping("keywords")
    check_keys(entries, KINDS)
    options = {name: KINDS[name].read(entry) for name, entry in entries.items()}

    match data:
        case tuple((x, y)) if np.ndim(x) == 2:
            if "target" in options:
                raise InputError("target: a pair (X, y) has its target already; remove this")
            data, options["target"] = joined_table(x, y, Place("", key="data")), TARGET
    if not isinstance(data, str | os.PathLike | pd.DataFrame):
        raise InputError("data: give a path, a DataFrame, or a pair (X, y) whose X has two axes")
    if "target" not in options:
        raise InputError("target: it is missing; name the column to predict")

    flags, layout = how_to_read([options["target"]], options)
    if isinstance(data, pd.DataFrame):
        with InMemoryTable(data).as_file() as file:
            datasets = read_training_data(file, flags, replace(layout, decimal="."))
    else:
        datasets = read_training_data(Path(data).expanduser(), flags, layout)
    if len(datasets) > 1:
        raise InputError("target: give one column, and call forecast again for each other one")
    return datasets[0]

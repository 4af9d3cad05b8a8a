"""The command `forecast`: how far more rows would lower the error on a user's table."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from bagrisk.commands.fit import settings_as_flags, target_folders
from bagrisk.core.errors import InputError, SettingError, excerpt
from bagrisk.core.listener import Listener
from bagrisk.core.threads import one_thread
from bagrisk.files.documents import Entry, read_flag
from bagrisk.forecasting.method import forecast_dataset
from bagrisk.forecasting.outcomes import FARTHEST_MULTIPLE, ErrorForecast, NoForecast, Ratios
from bagrisk.reports.fit_text import reading_text
from bagrisk.reports.forecast_text import forecast_text, refusal_text
from bagrisk.results.csv_output import csv_bytes
from bagrisk.results.folder import ResultsFolder, default_folder
from bagrisk.spec.levels import sweep_without_null
from bagrisk.spec.settings import SETTINGS
from bagrisk.tables.roles import ColumnFlags
from bagrisk.tables.sheets import Reading
from bagrisk.tables.training_data import read_training_data

FORECAST_FILES = ("forecast.csv", "forecast.png")


def read_sizes(entry: Entry) -> list[int]:
    """Return the numbers of rows to forecast for, as given in `n`, sorted and without repeats."""
    return sorted(sweep_without_null(SETTINGS["n"].kind, entry, "numbers of rows"))


def ratios_at(forecast: ErrorForecast, sizes: Sequence[int] | None) -> Ratios:
    """Return a table's forecast error at each number of rows in `sizes`, over its present error.

    With no `sizes`, the forecast's defaults are used. A size must be above the table's number of
    rows and at most 8 times that, or a `SettingError` is raised.
    """
    for n in sizes or ():
        if forecast.covers(n):
            continue
        problem = f"is not above the table's {forecast.rows:,} rows (plot --data draws such sizes)"
        if n > forecast.rows:
            problem = (
                f"is more than {FARTHEST_MULTIPLE} times the table's {forecast.rows:,} rows, "
                "beyond which the forecast is untested"
            )
        allowed = f"give sizes from {forecast.rows + 1} to {forecast.largest_size}"
        raise SettingError("n", f"{n:,} {problem}; {allowed}")
    return forecast.at(sizes or forecast.default_sizes)


def forecast_table(forecast: ErrorForecast, ratios: Ratios) -> pd.DataFrame:
    """Return the table for `forecast.csv`, with a row for each forecast number of rows n.

    A row has the ratio of the error at n to today's error, that ratio's range, and the error at n.
    """
    return pd.DataFrame(
        {
            "n": ratios.n,
            "ratio": ratios.ratio,
            "ratio_low": ratios.low,
            "ratio_high": ratios.high,
            "error": ratios.ratio * forecast.today.error,
        }
    )


def run_forecast(
    table: Path,
    flags: ColumnFlags,
    reading: Reading,
    n: Sequence[str] | None,
    out: Path | None,
    listener: Listener,
) -> None:
    """Run the command `forecast`: write and print how more rows would lower each target's error.

    `n` has the numbers of rows to forecast for. If a target gets no forecast, an error is raised
    after the other targets' results are written.
    """
    sizes = read_sizes(read_flag("n", n)) if n else None
    with settings_as_flags(), one_thread():
        datasets = read_training_data(table, flags, reading)
        targets = [data.target for data in datasets]
        folders = target_folders(out or default_folder(table), targets, listener)
        found, refusals = [], []
        for data, folder in zip(datasets, folders, strict=True):
            outcome = forecast_dataset(data.rows)
            if isinstance(outcome, NoForecast):
                subject = excerpt(data.target) if len(datasets) > 1 else table
                refusals.append(f"{subject}: {refusal_text(outcome, data)}")
            else:
                folder.check_free(FORECAST_FILES, inputs=[table])
                found.append((data, folder, outcome, ratios_at(outcome, sizes)))

        for place, (data, folder, forecast, ratios) in enumerate(found):
            paths = _write(folder, table, data.target, forecast, ratios)
            lines = [
                *reading_text(str(table), data),
                "",
                *forecast_text(forecast, ratios, data),
                "",
                *(f"Wrote {path}" for path in paths),
            ]
            listener.show("\n" * (place > 0) + "\n".join(lines))
    if refusals:
        raise InputError("\n".join(refusals))


def _write(
    folder: ResultsFolder, table: Path, target: str, forecast: ErrorForecast, ratios: Ratios
) -> list[Path]:
    # `bagrisk.forecast` has no need of Matplotlib.
    from bagrisk.figures.drawing.canvas import saved
    from bagrisk.figures.drawing.forecast import draw_forecast
    from bagrisk.figures.drawing.style import styled

    with styled(target, folder.tell):
        picture = draw_forecast(forecast, ratios, target)
    contents = csv_bytes(forecast_table(forecast, ratios)), saved(picture, "png")
    source = {"table": table.name, "target": target, "rows": forecast.rows}
    details = {"forecast": source | {"repeats": forecast.repeats} | asdict(forecast.today)}
    with folder.locked():
        # A forecast joins whatever the folder holds, which is often a fit of the same table.
        identity = folder.record().get("identity", "forecast")
        return folder.write(dict(zip(FORECAST_FILES, contents, strict=True)), identity, details)

"""The commands `fit` and `predict`: each reads a table, and writes and prints its results."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

from bagrisk.core.errors import InputError, SettingError
from bagrisk.core.listener import Listener
from bagrisk.core.threads import one_thread
from bagrisk.ensembles.samplings import takes_theta
from bagrisk.files.documents import read_flags
from bagrisk.fit.candidates import Search
from bagrisk.fit.outcome import Outcome, fit_table, folds_for
from bagrisk.fit.prediction import predict_table
from bagrisk.fit.saved_model import read_model
from bagrisk.forecasting.method import forecast_dataset
from bagrisk.reports.fit_text import fit_text, prediction_text, reading_text
from bagrisk.reports.forecast_text import closing_text
from bagrisk.results.csv_output import csv_bytes
from bagrisk.results.folder import ResultsFolder, default_folder, subfolder_names
from bagrisk.spec.kinds import Kind
from bagrisk.spec.levels import sweep_without_null
from bagrisk.spec.settings import SETTINGS, numbers_only
from bagrisk.study.scenarios import discrete_law
from bagrisk.tables.roles import ColumnFlags
from bagrisk.tables.sheets import Reading
from bagrisk.tables.training_data import TrainingData, read_training_data

FIT_FILES = (
    "summary.csv",
    "candidates.csv",
    "coefficients.csv",
    "left_out.csv",
    "model.json",
    "fit.png",
)
PREDICTIONS = "predictions.csv"
# A real table has no limit to tune by, and no infinite ensemble.
KINDS: dict[str, Kind] = {
    name: numbers_only(name) for name in ("theta", "ridge", "bags", "column_share")
} | {"sampling": SETTINGS["sampling"].kind}


def read_search(flags: Mapping[str, Sequence[str] | None], **others: Any) -> Search:
    """Return the grid of candidates that `fit` tries, from the texts of flags such as `--theta`.

    `others` are passed on to `Search` as keywords.
    """
    given = {
        name: sweep_without_null(KINDS[name], entry, KINDS[name].allowed())
        for name, entry in read_flags(flags).items()
    }
    with settings_as_flags():
        laws = given.get("sampling") or Search.samplings
        samplings = tuple(law if isinstance(law, str) else discrete_law(law) for law in laws)
    if "theta" in given and not any(map(takes_theta, samplings)):
        raise InputError("--theta: the sampling has a ratio of its own; remove it")
    bags = given.get("bags", Search.bags)
    return Search(
        given.get("theta"),
        given.get("ridge"),
        bags,
        samplings,
        column_shares=given.get("column_share", Search.column_shares),
        **others,
    )


def run_fit(
    table: Path,
    flags: ColumnFlags,
    reading: Reading,
    search: Search,
    folds: int | None,
    level: float,
    jobs: int | None,
    out: Path | None,
    listener: Listener,
) -> None:
    """Run the command `fit`: read the table, fit each target, and write and print the results.

    Every target is checked before the first is fitted.
    """
    with settings_as_flags(), one_thread():
        datasets = read_training_data(table, flags, reading)
        fold_counts = [folds_for(data, folds) for data in datasets]
        folders = target_folders(
            out or default_folder(table), [data.target for data in datasets], listener
        )
        for folder in folders:
            folder.check_free(FIT_FILES, inputs=[table])
        for data, count, folder in zip(datasets, fold_counts, folders, strict=True):
            listener.show("\n".join([*reading_text(str(table), data), ""]))
            with listener.progress(1, "Fitting") as advance:
                outcome = fit_table(data, flags, search, count, jobs, advance, level)
            paths = _write(folder, table, data, outcome)
            lines = fit_text(outcome, data)
            listener.show("\n".join([*lines, *(f"Wrote {path}" for path in paths)]))
            listener.show("\n" + forecast_sentences(data, outcome.headline.has_skill))
            if data is not datasets[-1]:
                listener.show("")


def target_folders(root: Path, targets: Sequence[str], listener: Listener) -> list[ResultsFolder]:
    """Return a results folder for each of the `targets`, the columns to predict.

    A single target uses `root` itself. Several get a subfolder each.
    """
    paths = [root] if len(targets) == 1 else [root / name for name in subfolder_names(targets)]
    return [ResultsFolder(path, listener.tell) for path in paths]


def _write(folder: ResultsFolder, table: Path, data: TrainingData, outcome: Outcome) -> list[Path]:
    from bagrisk.figures.drawing.canvas import saved
    from bagrisk.figures.drawing.fit import draw_fit  # `predict` has no need of Matplotlib
    from bagrisk.figures.drawing.style import styled

    model, headline = outcome.model, outcome.headline
    tables = outcome.summary, outcome.candidates, model.table(), outcome.left_out
    with styled(data.target, folder.tell):
        mean_error, in_time = outcome.mean_score[0], data.rows.times is not None
        picture = draw_fit(outcome.candidates, outcome.left_out, data.target, mean_error, in_time)
    contents = [*map(csv_bytes, tables), model.to_bytes(), saved(picture, "png")]
    details = {"table": table.name, "rows": len(data.lines), "chosen": model.chosen}
    # JSON has no NaN, so what was not measured is left out.
    details |= {k: v for k, v in asdict(headline).items() if v is not None and v == v}
    identity = hashlib.sha256(b"".join(contents[:-1])).hexdigest()[:16]
    with folder.locked():
        return folder.write(dict(zip(FIT_FILES, contents, strict=True)), identity, details)


def run_predict(
    model: Path,
    table: Path,
    reading: Reading,
    missing: str | None,
    na: list[str],
    level: float | None,
    out: Path | None,
    listener: Listener,
) -> None:
    folder = ResultsFolder(out or default_folder(table), listener.tell)
    folder.check_free([PREDICTIONS])
    with one_thread():
        predictions = predict_table(read_model(model), table, reading, missing, na, level)
    with folder.locked():
        # Predictions join whatever the folder holds: it may be the model itself.
        identity = folder.record().get("identity", "predictions")
        details = {"predicted": {"model": model.as_posix(), "table": table.as_posix()}}
        (path,) = folder.write({PREDICTIONS: csv_bytes(predictions.table)}, identity, details)
    listener.show("\n".join([*prediction_text(str(table), predictions), f"Wrote {path}"]))


@contextmanager
def settings_as_flags() -> Iterator[None]:
    """Open a block in which an error about a setting names its flag, as `--theta` for `theta`.

    It is for the commands that take flags and no spec.
    """
    try:
        yield
    except SettingError as error:
        raise InputError(f"--{error}") from None


def forecast_sentences(data: TrainingData, has_skill: bool | None = None) -> str:
    """Return a sentence or two on how far more rows would lower the prediction error on a table.

    If no forecast can be made, the text says why. `has_skill` is whether the model beats predicting
    the mean, if the caller has already tested that.
    """
    outcome = forecast_dataset(data.rows)
    return closing_text(outcome, len(data.rows.response), data.rows.has_classes, has_skill)

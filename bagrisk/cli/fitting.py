"""Fitting a user's table, and predicting from the model."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bagrisk.applied.candidates import Search
from bagrisk.applied.data import read_training_data
from bagrisk.applied.outcome import fit_table
from bagrisk.applied.saved_model import read_model
from bagrisk.cli.console import progress, show, tell
from bagrisk.cli.options import Flags
from bagrisk.errors import InputError, SettingError, excerpt
from bagrisk.estimator.threads import one_thread
from bagrisk.files.csv_output import csv_bytes
from bagrisk.files.documents import read_flag
from bagrisk.files.results import ResultsFolder, default_folder
from bagrisk.model.samplings import SAMPLINGS
from bagrisk.report.fit import draw_fit, fit_text
from bagrisk.report.terminal import table_text
from bagrisk.study.blocks import sweep_of
from bagrisk.study.kinds import SMALLEST, Number
from bagrisk.study.scenarios import discrete_law
from bagrisk.study.settings import SETTINGS

FOLDS = 5
FIT_FILES = ("candidates.csv", "coefficients.csv", "model.json", "fit.png")
PREDICTIONS = "predictions.csv"
KINDS = {
    "theta": Number(SMALLEST, 1),
    "ridge": Number(),
    "bags": Number(1, 1e6, integer=True),
    "sampling": SETTINGS["sampling"].kind,
}


def read_search(flags: Mapping[str, Flags], **others: Any) -> Search:
    given = {k: sweep_of(KINDS[k], read_flag(k, texts)) for k, texts in flags.items() if texts}
    for name in (name for name, values in given.items() if None in values):
        raise InputError(f"--{name}: an empty value is not allowed; give {KINDS[name].allowed()}")
    with _as_flags():
        values = given.get("sampling", Search.samplings)
        samplings = [one if isinstance(one, str) else discrete_law(one) for one in values]
    if "theta" in given and not any(
        s in SAMPLINGS and SAMPLINGS[str(s)].takes_theta for s in samplings
    ):
        raise InputError("--theta: the sampling has a ratio of its own; remove it")
    bags = given.get("bags", Search.bags)
    return Search(given.get("theta"), given.get("ridge"), bags, samplings, **others)


def run_fit(
    table: Path, target: str, drop: list[str], search: Search, folds: int | None, out: Path | None
) -> None:
    folder = ResultsFolder(out or default_folder(table), tell)
    folder.check_free(FIT_FILES, inputs=[table])
    data = read_training_data(table, target, drop)
    n, d = data.features.shape
    folds = min(FOLDS, n) if folds is None else folds
    if folds == 1 or folds > n:
        raise InputError(
            f"--folds: {folds} is not allowed; give 2 to the {n} rows, or 0 to skip it"
        )
    show(f"Fitting {excerpt(data.target)} on {n:,} rows and {d:,} columns.")
    for name in data.identifiers:
        show(f"The column {excerpt(name)} names the rows, and is not fitted.")
    with _as_flags(), one_thread(), progress(1) as advance:
        outcome = fit_table(data, search, folds, advance)
    model = outcome.model.to_bytes()
    picture = draw_fit(
        outcome.candidates, outcome.left_out, data.target, outcome.errors["mean_error"]
    )
    contents = csv_bytes(outcome.candidates), csv_bytes(outcome.model.table()), model, picture
    details = {"table": table.name, "rows": n, "chosen": outcome.model.chosen, **outcome.errors}
    identity = hashlib.sha256(repr((model, details)).encode()).hexdigest()[:16]
    with folder.locked():
        paths = folder.write(dict(zip(FIT_FILES, contents, strict=True)), identity, details)
    lines = ["", *fit_text(outcome.candidates, outcome.errors), *(f"Wrote {p}" for p in paths)]
    show("\n".join(lines))


def run_predict(model: Path, table: Path, out: Path | None) -> None:
    folder = ResultsFolder(out or default_folder(table), tell)
    folder.check_free([PREDICTIONS])
    with one_thread():
        predictions = read_model(model).predict(table)
    with folder.locked():
        # Predictions join whatever the folder holds: it may be the model itself.
        identity = folder.record().get("identity", "predictions")
        details = {"predicted": {"model": model.as_posix(), "table": table.as_posix()}}
        (path,) = folder.write({PREDICTIONS: csv_bytes(predictions)}, identity, details)
    show(table_text(predictions, list(predictions)[:-1][:2], ["prediction"], most_rows=10))
    show(f"Wrote {path}")


@contextmanager
def _as_flags() -> Iterator[None]:
    try:
        yield
    except SettingError as error:
        raise InputError(f"--{error}") from None

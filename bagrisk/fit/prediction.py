"""Applying a saved model to a table."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from bagrisk.core.arrays import Array
from bagrisk.core.errors import InputError
from bagrisk.fit.headline import area_under_curve
from bagrisk.fit.intervals import DEFAULT_LEVEL, Intervals
from bagrisk.fit.saved_model import Model
from bagrisk.results.csv_output import with_labels
from bagrisk.tables.matching import KnownColumns, observed_target, read_matching
from bagrisk.tables.named_table import NamedTable
from bagrisk.tables.sheets import Reading


@dataclass(frozen=True, eq=False)
class Predictions:
    """A saved model's predictions for a table, with the facts that a report of them needs.

    `table` holds the contents of `predictions.csv`. `observed` is each row's true target, or NaN
    for a row that does not have it.
    """

    table: pd.DataFrame
    identifiers: list[str]
    observed: Array
    unseen: dict[str, list[str]]  # by column, the classes that the model never saw
    sheet: str | None
    level: float  # of the intervals
    hidden_rows: int
    has_units: bool  # whether a row of them was skipped
    positive: str | None  # the class whose probability is predicted
    intervals: Intervals | None  # the model's, if it keeps them for any level

    def errors(self) -> dict[str, float]:
        """Return measures of the predictions' accuracy on the rows that have a target, if any do.

        They are the number of `rows`, the mean squared `error`, and the share `covered` by the
        intervals. Two classes also get `auc` and `error_rate`.
        """
        misses = self.observed - self.table["prediction"].to_numpy()
        known = ~np.isnan(misses)
        if not known.any():
            return {}
        lower, upper = self.table[["lower", "upper"]].to_numpy()[known].T
        is_inside = (lower <= self.observed[known]) & (self.observed[known] <= upper)
        covered = math.nan if np.isnan(lower).any() else is_inside.mean()
        error = float(np.mean(misses[known] ** 2))
        errors = {"rows": int(known.sum()), "error": error, "covered": float(covered)}
        if self.positive is None:
            return errors
        labels, probabilities = self.observed[known], self.table["prediction"].to_numpy()[known]
        error_rate = float(np.mean((probabilities > 0.5) != labels))
        return errors | {"auc": area_under_curve(labels, probabilities), "error_rate": error_rate}


def predict_table(
    model: Model,
    path: Path,
    reading: Reading,
    missing: str | None,
    na: Sequence[str],
    level: float | None = None,
) -> Predictions:
    """Read the table at `path`, and return the model's predictions and intervals for its rows.

    If given, the rule for `missing` cells and the intervals' `level` replace the model's own. `na`
    adds to the model's codes for a missing cell.
    """
    codes, missing = [*model.na, *na], missing or model.missing
    if missing == "median" and model.medians is None:
        raise InputError("--missing median: this model keeps no medians; fit it again")
    categories = {name: list(classes) for name, classes in model.categories.items()}
    known = KnownColumns(
        model.target, model.target_classes, list(model.coefficients), categories, model.dates
    )
    table, columns, values, unseen = read_matching(known, path, reading, codes, missing)
    predicted = model.predict(values)
    if missing == "drop":
        predicted[np.isnan(values).any(axis=1)] = np.nan
    lower, upper = model.bounds(predicted, level)
    results = {
        "prediction": predicted,
        "line": table.lines,
        "lower": lower,
        "upper": upper,
        "outside": _outside(model, values),
    }
    if model.calibration:
        classes = [None if np.isnan(p) else model.target_classes[int(p > 0.5)] for p in predicted]
        results |= {"probability": predicted, "class": classes}
    frame = with_labels(_carried(model, table, columns), pd.DataFrame(results))
    return Predictions(
        frame,
        list(frame)[: -len(results)],
        observed_target(known, table, codes),
        unseen,
        table.sheet.name,
        level or (model.intervals.level if model.intervals else DEFAULT_LEVEL),
        len(table.hidden_lines),
        table.has_units,
        model.target_classes[1] if model.calibration else None,
        model.intervals,
    )


def _outside(model: Model, values: Array) -> list[bool | None]:
    """Return whether each row is far from the training rows, or has a class that they lacked.

    Each entry is None if the model does not record where its training rows lay.
    """
    if model.extent is None:
        return [None] * len(values)
    count = len(model.coefficients)
    is_far = model.extent.is_outside(model.encoding().features(values)[:, :count])
    return (is_far | (values[:, count:] < 0).any(axis=1)).tolist()


def _carried(model: Model, table: NamedTable, used: list[int]) -> list[tuple[str, Sequence[str]]]:
    """Return the name and cells of each column that identifies the rows, to copy to the output.

    They are the row names, identifiers and text columns that the model does not use.
    """
    named = {*table.indexes, *map(table.find, model.identifiers)}
    unused = {*range(len(table.names))} - {*used, table.find(model.target)}
    carried = [column for column in sorted(unused) if column in named or table.is_text(column)]
    return [(table.names[j] or "row", table.columns[j]) for j in carried if any(table.columns[j])]

"""Applying a saved model to a table."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from bagrisk.core.arrays import Array
from bagrisk.core.errors import InputError, excerpt
from bagrisk.fit.headline import area_under_curve
from bagrisk.fit.intervals import DEFAULT_LEVEL
from bagrisk.fit.saved_model import Model
from bagrisk.results.csv_output import with_labels
from bagrisk.tables.cells import numbers
from bagrisk.tables.named_table import NamedTable
from bagrisk.tables.sheets import Reading
from bagrisk.tables.values import class_codes, refuse_missing


@dataclass(frozen=True, eq=False)
class Predictions:
    """`table` is `predictions.csv`. `observed` is NaN for a row that does not have the target."""

    table: pd.DataFrame
    identifiers: list[str]
    observed: Array
    unseen: dict[str, list[str]]  # by column, the classes that the model never saw
    sheet: str | None
    level: float  # of the intervals
    hidden_rows: int
    has_units: bool  # whether a row of them was skipped
    positive: str | None  # the class whose probability is predicted

    def errors(self) -> dict[str, float]:
        """Over the rows that have a target: their number, the error, and the share covered."""
        misses = self.observed - self.table["prediction"].to_numpy()
        known = ~np.isnan(misses)
        if not known.any():
            return {}
        radii = (self.table["upper"] - self.table["prediction"]).to_numpy()[known]
        covered = math.nan if np.isnan(radii).any() else np.mean(np.abs(misses[known]) <= radii)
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
    """`missing` and `level` replace the model's own, and `na` adds to its codes."""
    names, codes = [*model.coefficients, *model.categories], [*model.na, *na]
    missing = missing or model.missing
    if missing == "median" and model.medians is None:
        raise InputError("--missing median: this model keeps no medians; fit it again")
    table = NamedTable(path, names, reading)
    columns = _columns_in(table, names)
    numeric = _numbers(model, table, columns, codes)
    parts, unseen = [numeric], {}
    for (name, known), column in zip(
        model.categories.items(), columns[numeric.shape[1] :], strict=True
    ):
        places, unseen[name] = _class_places(table.columns[column], list(known), codes)
        parts.append(places[:, None])
    values = np.hstack(parts)
    if missing == "refuse":
        refuse_missing(table, columns, values)

    predicted = model.predict(values)
    if missing == "drop":
        predicted[np.isnan(values).any(axis=1)] = np.nan
    radii = model.radii(predicted, level)
    results = {
        "prediction": predicted,
        "line": table.lines,
        "lower": predicted - radii,
        "upper": predicted + radii,
        "outside": _outside(model, values),
    }
    if model.calibration:
        classes = [None if np.isnan(p) else model.target_classes[int(p > 0.5)] for p in predicted]
        results |= {"probability": predicted, "class": classes}
    frame = with_labels(_carried(model, table, columns), pd.DataFrame(results))
    return Predictions(
        frame,
        list(frame)[: -len(results)],
        _observed(model, table, codes),
        {name: classes for name, classes in unseen.items() if classes},
        table.sheet.name,
        level or (model.intervals.level if model.intervals else DEFAULT_LEVEL),
        len(table.hidden_lines),
        table.has_units,
        model.target_classes[1] if model.calibration else None,
    )


def _numbers(model: Model, table: NamedTable, columns: list[int], na: list[str]) -> Array:
    """The model's columns of numbers, with its dates as days."""
    column_of = dict(zip(model.coefficients, columns, strict=False))
    plain = [name for name in column_of if name not in model.dates]
    values = table.numbers([column_of[name] for name in plain], na, "correct it, or give --na")
    found = dict(zip(plain, values.T, strict=True))
    found |= {
        name: table.days(column_of[name], na, usual)[0] for name, usual in model.dates.items()
    }
    return np.array([found[name] for name in column_of]).reshape(-1, len(table.lines)).T


def _columns_in(table: NamedTable, names: list[str]) -> list[int]:
    columns, lacking, exact = [], [], set(names)
    for name in names:
        column = table.find(name)
        # Where the model has both x and X, one column cannot stand for the two.
        if column is None or (table.names[column] != name and table.names[column] in exact):
            lacking.append(name)
        else:
            columns.append(column)
    if lacking:
        shown = ", ".join(map(excerpt, lacking[:20])) + (", ..." if len(lacking) > 20 else "")
        raise InputError(f"{table.path}: it lacks {len(lacking):,} of the model's columns: {shown}")
    return columns


def _class_places(cells: Sequence[str], known: list[str], na: list[str]) -> tuple[Array, list[str]]:
    """Each cell's place among the known classes, with −1 for any other; and those others."""
    classes, codes = class_codes(cells, na, literal=known)
    folded = [name.casefold() for name in known]
    places = []
    for name in classes:
        if name in known:
            places.append(known.index(name))
        elif folded.count(name.casefold()) == 1:
            places.append(folded.index(name.casefold()))
        else:
            places.append(-1)
    unseen = [name for name, place in zip(classes, places, strict=True) if place < 0]
    lookup = np.array([*places, np.nan])
    return lookup[np.nan_to_num(codes, nan=len(places)).astype(np.intp)], unseen


def _outside(model: Model, values: Array) -> list[bool | None]:
    if model.extent is None:
        return [None] * len(values)
    count = len(model.coefficients)
    is_far = model.extent.is_outside(model.encoding().features(values)[:, :count])
    return (is_far | (values[:, count:] < 0).any(axis=1)).tolist()


def _carried(model: Model, table: NamedTable, used: list[int]) -> list[tuple[str, Sequence[str]]]:
    """The columns that say which row is which."""
    named = {*table.indexes, *map(table.find, model.identifiers)}
    unused = {*range(len(table.names))} - {*used, table.find(model.target)}
    carried = [column for column in sorted(unused) if column in named or table.is_text(column)]
    return [(table.names[j] or "row", table.columns[j]) for j in carried if any(table.columns[j])]


def _observed(model: Model, table: NamedTable, na: list[str]) -> Array:
    """The target, where the table has it. A cell that cannot be read does not stop a prediction."""
    column = table.find(model.target)
    if column is None:
        return np.full(len(table.lines), np.nan)
    if model.target_classes:
        places, _ = _class_places(table.columns[column], model.target_classes, na)
        return np.where(places < 0, np.nan, places)
    values = table.lenient_numbers(column)
    return np.where(np.isin(values, numbers(na)), np.nan, values)

"""Running a whole fit of a user's table, which gives the model and the tables that report it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bagrisk.core.errors import SettingError
from bagrisk.fit.candidates import Candidate, Search
from bagrisk.fit.extent import Extent
from bagrisk.fit.forward import most_folds, validate_forward
from bagrisk.fit.headline import Headline, headline_of
from bagrisk.fit.intervals import DEFAULT_LEVEL, Intervals
from bagrisk.fit.saved_model import Model
from bagrisk.fit.selection import Selection
from bagrisk.fit.validation import FOLDS, Validation, cross_validate
from bagrisk.results.csv_output import with_labels
from bagrisk.tables.dataset import Dataset
from bagrisk.tables.encoding import Encoding
from bagrisk.tables.roles import ColumnFlags
from bagrisk.tables.training_data import TrainingData


@dataclass(frozen=True, eq=False)
class Outcome:
    """The results of fitting one target: the model, its headline errors, and the tables."""

    model: Model
    headline: Headline
    candidates: pd.DataFrame
    left_out: pd.DataFrame
    summary: pd.DataFrame
    mean_score: tuple[float, float]  # the error of the mean, as the candidates were scored
    skipped_bags: bool


def folds_for(data: TrainingData, asked: int | None) -> int:
    """Return the number of validation folds: the number `asked` for, if allowed, or the default."""
    rows = data.rows
    count, units = rows.groups.count, "rows" if rows.is_by_rows else "groups"
    if rows.times is not None:
        count, units = most_folds(rows.times), "later periods"
    if asked is None:
        return min(FOLDS, count)
    if asked == 1 or asked > count:
        problem = f"{asked} is not allowed; give 2 to the {count} {units}, or 0 to skip it"
        raise SettingError("folds", problem)
    return asked


def fit_table(
    data: TrainingData,
    flags: ColumnFlags,
    search: Search,
    folds: int,
    jobs: int | None = None,
    advance: Callable[[float], None] = lambda share: None,
    level: float = DEFAULT_LEVEL,
) -> Outcome:
    """Choose and fit a model for one target, validate that choice, and return all the results.

    `advance` is called with each share of the work that is done. `level` is the coverage of the
    prediction intervals.
    """
    rows = data.rows
    search = search.suited_to(len(rows.response), rows.feature_count)
    is_twice = folds > 0 and not rows.is_by_rows

    def advance_part(share: float) -> None:
        advance(share / (1 + is_twice))

    if rows.times is None:
        validation = by_rows = cross_validate(rows, search, folds, jobs, advance_part)
    else:
        validation = by_rows = validate_forward(rows, search, folds, advance_part)
    if is_twice:
        singles, chosen = rows.independent(), validation.selection  # only its folds are wanted
        by_rows = cross_validate(singles, search, folds, jobs, advance_part, chosen)
    headline = headline_of(validation, by_rows, rows, folds)
    summary = {
        "target": data.target,
        "rows": len(rows.response),
        "groups": rows.groups.count,
        "columns": rows.values.shape[1],
        "cv_error": headline.cv_error,
        "cv_error_se": headline.cv_error_se,
        "mean_error": headline.mean_error,
        "rmse": headline.rmse,
        "r2": headline.r2,
        "skill": headline.has_skill,
        "held_out": data.held_out.partition.name if data.held_out else "rows",
        "cv_error_by_rows": headline.cv_error_by_rows,
    }
    if rows.has_classes:
        summary |= {"auc": headline.auc, "error_rate": headline.error_rate}
    return Outcome(
        _model(data, flags, search, validation, level),
        headline,
        candidates_table(validation.selection),
        _left_out_table(data, validation),
        pd.DataFrame([summary]),
        validation.mean_score,
        search.skips_bags,
    )


def candidates_table(selection: Selection) -> pd.DataFrame:
    rows = [
        _described(score.candidate)
        | {
            "loo_error": score.loo_error,
            "loo_error_se": score.loo_error_se,
            "rescaled_train_error": score.rescaled_train_error,
            "chosen": score is selection.best,
        }
        for score in selection.scores
    ]
    return pd.DataFrame(rows)


def _model(
    data: TrainingData, flags: ColumnFlags, search: Search, validation: Validation, level: float
) -> Model:
    rows, fit, count = data.rows, validation.selection.fit, len(data.columns)
    encoding = Encoding.learn(rows.values, rows.class_counts)
    of_classes = iter(fit.coefficients[count:].tolist())
    categories, fills = {}, {}
    for (column, classes), shares, fill in zip(
        data.categories.items(), encoding.shares, encoding.fills, strict=True
    ):
        every = {
            name: {"coefficient": next(of_classes), "share": float(share)}
            for name, share in zip(classes, shares, strict=True)
        }
        categories[column] = {name: entry for name, entry in every.items() if entry["share"] > 0}
        fills[column] = fill[shares > 0].tolist()
    chosen = _described(validation.selection.best.candidate)
    return Model(
        data.target,
        float(fit.intercept),
        dict(zip(data.columns, fit.coefficients[:count].tolist(), strict=True)),
        list(data.identifiers),
        chosen | {"seed": search.seed, "intercept": search.intercept},
        categories,
        data.target_classes,
        flags.missing,
        list(flags.na),
        encoding.medians.tolist(),
        extent=Extent.of(encoding.features(rows.values)[:, :count]),
        dates=data.dates,
        calibration=validation.calibration,
        intervals=None if rows.has_classes else _intervals(rows, validation, level),
        floor=_floor(rows),
        fills=fills,
    )


def _floor(rows: Dataset) -> float | None:
    """Return the lower limit of prediction intervals: 0 if the target is never negative, or None.

    A target of two classes has no intervals, and gets None.
    """
    return 0.0 if rows.response.min() >= 0 and not rows.has_classes else None


def _intervals(rows: Dataset, validation: Validation, level: float) -> Intervals:
    """Return prediction intervals learnt from the residuals of the validation folds.

    With no folds, the chosen candidate's own left-out residuals are used.
    """
    tested, residuals = validation.tested, validation.residuals
    if residuals.size == 0:
        left_out = validation.selection.fit.left_out_residuals
        tested = np.flatnonzero(~np.isnan(left_out))
        residuals = left_out[None, tested]
    units = len(np.unique(rows.groups.labels[tested]))
    observed = rows.response[tested]
    predicted = observed - residuals
    if (floor := _floor(rows)) is not None:
        # Any interval about a prediction below the floor is lifted to it, and so holds such a row.
        residuals = np.where((observed == floor) & (predicted < floor), 0.0, residuals)
    return Intervals.learn(predicted, residuals, units, level)


def _left_out_table(data: TrainingData, validation: Validation) -> pd.DataFrame:
    observed = data.rows.response
    scores = observed - validation.selection.fit.left_out_residuals
    results = {
        "line": data.lines or range(1, len(observed) + 1),
        "group": data.group_names or data.rows.groups.labels + 1,
        "observed": observed,
        "predicted": validation.calibration(scores) if validation.calibration else scores,
    }
    table = with_labels(data.identifiers.items(), pd.DataFrame(results))
    table.insert(0, "line", table.pop("line"))
    return table


def _described(candidate: Candidate) -> dict[str, Any]:
    sampling = candidate.sampling
    if not isinstance(sampling, str):
        values, probabilities = (
            ", ".join(repr(float(number)).removesuffix(".0") for number in numbers)
            for numbers in (sampling.values, sampling.probabilities)
        )
        sampling = f"{{values: [{values}], probabilities: [{probabilities}]}}"
    return vars(candidate) | {"sampling": sampling}

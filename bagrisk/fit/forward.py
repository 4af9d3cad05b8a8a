"""Validation in time: every fit trains on the past, and is tested on the rows that follow.

The rows are cut into consecutive runs. For each run, every candidate is fitted to the earlier runs
and predicts it. The choice for a run is the candidate that did best on the earlier ones, so the
errors on the last runs are those of the whole procedure. The final choice uses all the runs.
"""

import math
from collections.abc import Callable

import numpy as np

from bagrisk.core.arrays import Array, Indices
from bagrisk.fit.calibration import Calibration
from bagrisk.fit.candidates import Candidate, Search
from bagrisk.fit.selection import Score, Selection, fit_each
from bagrisk.fit.validation import FOLDS, Validation
from bagrisk.learners.left_out.regression import RegressionFit
from bagrisk.tables.dataset import Dataset
from bagrisk.tables.groups import Groups
from bagrisk.tables.partitions import runs_in

FIRST_RUNS, CHOOSING_RUNS = 2, 3  # that only train; and that then only choose
PARTS_OF_RUN = 2  # a standard error and the test of skill count the parts


def most_folds(times: Array) -> int:
    """Return the largest number of folds that validation in time can have, for the rows' `times`.

    It is the number of distinct times, less the earliest periods, which serve only to train the
    candidates and to choose among them.
    """
    return len(np.unique(times)) - FIRST_RUNS - CHOOSING_RUNS


def validate_forward(
    rows: Dataset, search: Search, folds: int, advance: Callable[[float], None]
) -> Validation:
    """Choose a candidate by its error on later rows, and validate that choice forward in time.

    The rows are cut into consecutive runs, and the last `folds` runs give the reported error.
    `advance` is called with each share of the work that is done.
    """
    assert rows.times is not None
    count = FIRST_RUNS + CHOOSING_RUNS + (folds or min(FOLDS, most_folds(rows.times)))
    parts = runs_in(rows.times, PARTS_OF_RUN * count)
    run_of, y = runs_in(rows.times, count).labels, rows.response
    features, fits = _fit(rows, np.arange(len(y)), search, None)
    least_rows = int((run_of < FIRST_RUNS).sum())
    candidates = [c for c in fits if not search.is_automatic or c.theta * least_rows >= 1]

    def calibrated(scores: Array, scored: Indices) -> Calibration | None:
        return Calibration.learn(scores[scored], y[scored]) if rows.has_classes else None

    predicted = np.full((len(candidates), len(y)), np.nan)
    chosen, of_mean, of_last = np.full((3, len(y)), np.nan)
    for run in range(FIRST_RUNS, count):
        past, now = np.flatnonzero(run_of < run), run_of == run
        encoded, found = _fit(rows, past, search, candidates)
        predicted[:, now] = [encoded[now] @ found[c][0] + found[c][1] for c in candidates]
        of_mean[now] = y[past].mean()
        of_last[now] = y[rows.times == rows.times[past].max()].mean()
        if run >= FIRST_RUNS + CHOOSING_RUNS:
            scored = np.flatnonzero((run_of >= FIRST_RUNS) & (run_of < run))
            scores = predicted[_best(predicted[:, scored], y[scored])]
            calibration = calibrated(scores, scored)
            chosen[now] = calibration(scores[now]) if calibration else scores[now]
        advance(1 / (count - FIRST_RUNS))

    scored = np.flatnonzero(run_of >= FIRST_RUNS)
    best, units = _best(predicted[:, scored], y[scored]), _renumbered(parts, scored)
    table = [
        Score(candidate, *units.mean_and_error((y - own)[scored] ** 2), math.nan, False)
        for candidate, own in zip(candidates, predicted, strict=True)
    ]
    coefficients, intercept = fits[candidates[best]]
    residuals = y - features @ coefficients - intercept
    fit = RegressionFit(coefficients, intercept, residuals, y - predicted[best], False)
    tested = np.flatnonzero(~np.isnan(chosen) & (folds > 0))
    return Validation(
        Selection(table, table[best], fit),
        calibrated(predicted[best], scored),
        mean_score=units.mean_and_error((y - of_mean)[scored] ** 2),
        tested=tested,
        units=_renumbered(parts, tested),
        residuals=(y - chosen)[None, tested],
        of_mean=(y - of_mean)[None, tested],
        of_last=(y - of_last)[None, tested],
    )


def _fit(
    rows: Dataset, chosen: Indices, search: Search, candidates: list[Candidate] | None
) -> tuple[Array, dict[Candidate, tuple[Array, float]]]:
    """Return the features of all rows, and each candidate's coefficients and intercept.

    Both the encoding of the features and the fits are learnt from the `chosen` rows alone.
    """
    features = rows.features(chosen)
    return features, fit_each(features[chosen], rows.response[chosen], search, candidates)


def _renumbered(parts: Groups, rows: Indices) -> Groups:
    """Return the time periods `parts` of just these `rows`, renumbered from 0 in time order."""
    return Groups(np.unique(parts.labels[rows], return_inverse=True)[1])


def _best(predicted: Array, observed: Array) -> int:
    return int(np.nan_to_num((predicted - observed) ** 2, nan=np.inf).mean(axis=1).argmin())

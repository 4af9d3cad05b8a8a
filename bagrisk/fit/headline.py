"""The headline figures of a fit: its expected error on new rows, and a test of its skill."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import ndtr

from bagrisk.core.arrays import Array
from bagrisk.fit.validation import Validation
from bagrisk.tables.dataset import Dataset
from bagrisk.tables.groups import Groups

SKILL_LEVEL = 0.01
SIGN_FLIPS, MOST_FLIPPED_UNITS = 9999, 1000


@dataclass(frozen=True)
class Headline:
    """The main results of a fit: its cross-validated error, beside that of predicting the mean.

    Errors are mean squared errors, and for two classes they are those of the probabilities. With no
    `folds`, the cross-validated figures are NaN.

    Attributes
    ----------
    mean_error, mean_error_se : the error of predicting the mean, and its standard error.
    cv_error, cv_error_se : the same for the whole procedure of choosing and fitting a model.
    cv_error_by_rows : `cv_error` with single rows held out, whatever their groups or times.
    skill_p, has_skill : the p-value and the verdict of the test that the model beats the mean.
        In time, the model must also beat predicting the last value.
    last_value_error : in time, the error of predicting the last value.
    auc, error_rate : for two classes, the area under the ROC curve and the share misclassified.
    """

    folds: int
    mean_error: float
    mean_error_se: float
    cv_error: float = math.nan
    cv_error_se: float = math.nan
    cv_error_by_rows: float = math.nan
    skill_p: float = math.nan
    has_skill: bool | None = None
    units: int = 0  # the rows, groups or periods that the test of skill counts
    tested_rows: int = 0
    last_value_error: float = math.nan
    auc: float = math.nan
    error_rate: float = math.nan

    @property
    def rmse(self) -> float:
        return math.sqrt(self.cv_error)

    @property
    def r2(self) -> float:
        """R²: the share of the error of predicting the mean that the model removes.

        It is negative if the model does worse than the mean.
        """
        return 1 - self.cv_error / self.mean_error if self.mean_error else math.nan


def headline_of(validation: Validation, by_rows: Validation, rows: Dataset, folds: int) -> Headline:
    """Return a fit's errors and its test of skill, from the held-out residuals in `validation`.

    `by_rows` is the same validation with single rows held out, in place of groups or periods.
    """
    if not folds:
        return Headline(folds, *validation.mean_score)
    units, ours = validation.units, _squares(validation.residuals)
    of_mean, mean_score = _squares(validation.of_mean), validation.mean_score
    if validation.of_last is not None:  # the candidates were scored on more rows than these
        mean_score = units.mean_and_error(of_mean)
    cv_error, cv_error_se = units.mean_and_error(ours)

    loss = _log_losses if rows.has_classes else _squares
    p = sign_flip_p(loss(validation.of_mean) - loss(validation.residuals), units)
    last_value_error = math.nan
    if validation.of_last is not None:
        # The parts of one run share a fit, so whole runs may give the larger standard error.
        runs = Groups(units.labels * folds // units.count)
        cv_error_se = max(cv_error_se, runs.mean_and_error(ours)[1])
        last_value_error = float(_squares(validation.of_last).mean())
        p = max(p, sign_flip_p(_squares(validation.of_last) - ours, units))
    is_better = cv_error < (1 - 1e-6) * min(of_mean.mean(), mean_score[0])
    headline = Headline(
        folds,
        *mean_score,
        cv_error,
        cv_error_se,
        cv_error_by_rows=float(_squares(by_rows.residuals).mean()),
        skill_p=p,
        has_skill=bool(p <= SKILL_LEVEL and is_better),
        units=units.count,
        tested_rows=len(ours),
        last_value_error=last_value_error,
    )
    if not rows.has_classes:
        return headline
    labels = rows.response[validation.tested]
    probabilities = labels - validation.residuals
    auc = float(np.mean([area_under_curve(labels, split) for split in probabilities]))
    return replace(headline, auc=auc, error_rate=float(np.mean((probabilities > 0.5) != labels)))


def sign_flip_p(gains: Array, units: Groups) -> float:
    """Return the p-value of a one-sided test that a model predicts better than a baseline.

    `gains` has each row's loss under the baseline less its loss under the model. They are summed
    within each of the `units`, the independent sets of rows, and the test flips the signs of those
    sums at random. Unlike a t-test, it keeps its power when one sum is huge.
    """
    totals = np.bincount(units.labels, gains)
    if not totals.any():
        return 1.0
    if len(totals) > MOST_FLIPPED_UNITS:  # the many small ones have a normal sum
        largest_first = totals[np.argsort(-np.abs(totals))]
        flipped, rest = np.split(largest_first, [MOST_FLIPPED_UNITS])
    else:
        flipped, rest = totals, totals[:0]
    signs = np.random.default_rng(0).integers(2, size=(SIGN_FLIPS, len(flipped)), dtype=np.int8)
    shortfalls = totals.sum() - (2 * signs - 1) @ flipped
    slack = 1e-12 * np.abs(totals).sum()  # so that the gains as they are count as reached
    reached = ndtr((slack - shortfalls) / (np.linalg.norm(rest) + slack / 100))
    return float((reached.sum() + 1) / (SIGN_FLIPS + 1))


def area_under_curve(labels: Array, scores: Array) -> float:
    """Return the area under the ROC curve of `scores` for 0/1 `labels`, or NaN with one class.

    It is the chance that a row of the class 1 scores above one of the class 0. A tie counts half.
    """
    zeros, ones = np.sort(scores[labels == 0]), scores[labels == 1]
    if not (len(zeros) and len(ones)):
        return math.nan
    below, up_to = (np.searchsorted(zeros, ones, side) for side in ("left", "right"))
    return float(np.mean(below + up_to)) / 2 / len(zeros)


def _squares(residuals: Array) -> Array:
    """Return each row's squared residual, averaged over the repeated splits into folds."""
    return (residuals**2).mean(axis=0)


def _log_losses(residuals: Array) -> Array:
    """Return each row's log loss, −log P(its class), averaged over the splits into folds.

    `residuals` are 0/1 labels less probabilities. For a rare class, the log loss tells more than
    the squared error. The probability is kept above 1/(rows + 2), so that the loss is finite.
    """
    return -np.log(np.maximum(1 - np.abs(residuals), 1 / (residuals.shape[1] + 2))).mean(axis=0)

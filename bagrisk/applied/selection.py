"""Choosing the candidate of least leave-one-out error, and cross-validating that choice."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import svdvals

from bagrisk.applied.candidates import Candidate, Search
from bagrisk.errors import RunError
from bagrisk.estimator.regression import Regression, RegressionFit
from bagrisk.model.arrays import Array
from bagrisk.montecarlo.replicate import draw_members
from bagrisk.montecarlo.streams import Streams
from bagrisk.montecarlo.summary import mean_and_error

# Penalties are a quarter of a decade apart, and reach this many steps beyond the eigenvalues of
# XᵀX/n: always the first number, and up to the second while the best lies at an end.
STEPS_BEYOND, MOST_STEPS_BEYOND = 8, 32
# A small table is split into folds again, until there are about this many predictions.
PREDICTIONS_WANTED, MOST_REPEATS = 250, 4


@dataclass(frozen=True)
class Score:
    candidate: Candidate
    loo_error: float
    loo_error_se: float
    rescaled_train_error: float


@dataclass(frozen=True, eq=False)
class Choice:
    """Every candidate's score, and the best one's fit, in the units of the data."""

    scores: list[Score]
    best: Score
    fit: RegressionFit


def choose(features: Array, response: Array, search: Search) -> Choice:
    scorer = _Scorer(features, response, search)
    scores = [scorer.score(candidate) for candidate in search.candidates(len(response))]
    if search.is_automatic:
        scores += _score_ridges(scorer)
    if scorer.best is None:
        raise RunError("no candidate has a finite error; rescale the columns")
    return Choice(scores, *scorer.best)


def cross_validate(
    features: Array,
    response: Array,
    search: Search,
    folds: int,
    advance: Callable[[float], None] = lambda share: None,
) -> tuple[Array, Array]:
    """Each row's squared error when the whole choice is made without it; and that of the mean."""
    n = len(response)
    repeats = 1 if folds == n else min(math.ceil(PREDICTIONS_WANTED / n), MOST_REPEATS)
    errors = np.zeros((2, n))
    for repeat in range(repeats):
        fold_of = Streams(search.seed, repeat).named("folds", n).permutation(n) % folds
        for held in (fold_of == fold for fold in range(folds)):
            fit = choose(features[~held], response[~held], search).fit
            errors[0, held] += (
                response[held] - features[held] @ fit.coefficients - fit.intercept
            ) ** 2
            errors[1, held] += (response[held] - response[~held].mean()) ** 2
            advance(1 / (repeats * folds))
    return errors[0] / repeats, errors[1] / repeats


def errors_of_the_mean(response: Array) -> Array:
    """Each row's squared error when it is predicted by the mean of the others."""
    n = len(response)
    return ((response - response.mean()) * n / (n - 1)) ** 2


class _Scorer:
    """Scores candidates on one table, and keeps the best fit alone."""

    def __init__(self, features: Array, response: Array, search: Search) -> None:
        self.streams = Streams(search.seed, 0)
        self.used, self.scales = _column_scales(features, search)
        columns = features if self.used.all() else features[:, self.used]
        if search.standardize:
            columns = columns / self.scales
        if not self.used.any():
            columns = np.zeros((len(response), 1))
        self.regression = Regression(columns, response, intercept=search.intercept)
        self.best: tuple[Score, RegressionFit] | None = None

    def score(self, candidate: Candidate) -> Score:
        members = draw_members(candidate.drawn_by, self.regression.design.n, self.streams)
        fit = self.regression.fit(islice(members, candidate.bags), candidate.ridge)
        outside = (1 - candidate.theta) ** 2
        rescaled = float(np.mean(fit.residuals**2)) / outside if outside else math.nan
        score = Score(candidate, *mean_and_error(fit.left_out_residuals**2), rescaled)
        if score.loo_error < (self.best[0].loo_error if self.best else math.inf):
            coefficients = np.zeros(len(self.used))
            coefficients[self.used] = fit.coefficients[: self.used.sum()] / self.scales
            self.best = score, replace(fit, coefficients=coefficients)
        return score


def _column_scales(features: Array, search: Search) -> tuple[NDArray[np.bool], Array | float]:
    """Which columns are fitted, and what divides them. A constant one gets the coefficient 0."""
    low, high = features.min(axis=0), features.max(axis=0)
    size = np.maximum(-low, high)
    varies = high - low > 4 * np.finfo(float).eps * size
    used = varies if search.intercept or search.standardize else size > 0
    return used, features[:, used].std(axis=0) if search.standardize else 1.0


def _score_ridges(scorer: _Scorer) -> list[Score]:
    """Plain ridge over the whole spectrum: columns in small units matter only at small λ."""
    design = scorer.regression.design
    values = svdvals(design.matrix, check_finite=False)
    values = values[values > 1e-12 * values[0]] if values[0] else np.ones(1)
    largest, span = float(values[0]) ** 2 / design.n, round(8 * math.log10(values[0] / values[-1]))

    def score(step: int) -> Score:
        return scorer.score(Candidate("none", 1.0, largest * 10 ** (step / 4), 1))

    scores = {step: score(step) for step in range(-span - STEPS_BEYOND, STEPS_BEYOND + 1)}
    for end, outward in ((min(scores), -1), (max(scores), 1)):
        for _ in range(MOST_STEPS_BEYOND - STEPS_BEYOND):
            if not _is_open_end(scores, end):
                break
            end += outward
            scores[end] = score(end)
    return [scores[step] for step in sorted(scores)]


def _is_open_end(scores: dict[int, Score], end: int) -> bool:
    others = min(score.loo_error for step, score in scores.items() if step != end)
    return scores[end].loo_error < others * (1 - 1e-7)

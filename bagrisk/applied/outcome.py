"""A whole fit of a user's table, as the tables that report it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bagrisk.applied.candidates import Candidate, Search
from bagrisk.applied.data import TrainingData
from bagrisk.applied.saved_model import Model
from bagrisk.applied.selection import Choice, choose, cross_validate, errors_of_the_mean
from bagrisk.model.arrays import Array
from bagrisk.montecarlo.summary import mean_and_error

SKILL_QUANTILE = 2.33  # normal, one-sided, at 1%


@dataclass(frozen=True, eq=False)
class Outcome:
    model: Model
    candidates: pd.DataFrame
    left_out: pd.DataFrame  # `observed` and `predicted`, for each row
    errors: dict[str, Any]  # of the mean, and of the whole choice if it was cross-validated


def fit_table(
    data: TrainingData, search: Search, folds: int, advance: Callable[[float], None]
) -> Outcome:
    choice = choose(data.features, data.response, search)
    errors: dict[str, Any] = {"folds": folds}
    errors["mean_error"], errors["mean_error_se"] = mean_and_error(
        errors_of_the_mean(data.response)
    )
    if folds:
        ours, of_mean = cross_validate(data.features, data.response, search, folds, advance)
        errors["cv_error"], errors["cv_error_se"] = mean_and_error(ours)
        errors["has_skill"] = _has_skill(ours, of_mean)
    chosen = _described(choice.best.candidate) | {"seed": search.seed}
    chosen |= {"intercept": search.intercept, "standardize": search.standardize}
    coefficients = dict(zip(data.columns, choice.fit.coefficients.tolist(), strict=True))
    model = Model(data.target, float(choice.fit.intercept), coefficients, data.identifiers, chosen)
    predicted = data.response - choice.fit.left_out_residuals
    left_out = pd.DataFrame({"observed": data.response, "predicted": predicted})
    return Outcome(model, candidates_table(choice), left_out, errors)


def candidates_table(choice: Choice) -> pd.DataFrame:
    rows = [
        _described(score.candidate)
        | {
            "loo_error": score.loo_error,
            "loo_error_se": score.loo_error_se,
            "rescaled_train_error": score.rescaled_train_error,
            "chosen": score is choice.best,
        }
        for score in choice.scores
    ]
    return pd.DataFrame(rows)


def _has_skill(ours: Array, of_mean: Array) -> bool:
    """Whether the mean is beaten, by Wilcoxon's signed-rank test. An outlier blinds a t-test."""
    gains = of_mean - ours
    ranks = np.abs(gains).argsort().argsort() + 1.0
    is_clear = np.sign(gains) @ ranks > SKILL_QUANTILE * np.linalg.norm(ranks)
    return bool(is_clear and ours.mean() < (1 - 1e-6) * of_mean.mean())


def _described(candidate: Candidate) -> dict[str, Any]:
    sampling = candidate.sampling
    if not isinstance(sampling, str):
        values, probabilities = list(sampling.values), list(sampling.probabilities)
        sampling = f"{{values: {values}, probabilities: {probabilities}}}"
    return vars(candidate) | {"sampling": sampling}

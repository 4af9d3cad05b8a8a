"""What a fit can be expected to do on new rows."""

import math
from dataclasses import dataclass

import numpy as np

from bagrisk.applied.groups import Groups
from bagrisk.applied.validation import Validation
from bagrisk.model.arrays import Array

SKILL_LEVEL = 0.01
COVERAGE = 0.9


@dataclass(frozen=True)
class Headline:
    """Mean squared errors of the mean and of the whole choice. With no folds the last are NaN."""

    folds: int
    mean_error: float
    mean_error_se: float
    cv_error: float = math.nan
    cv_error_se: float = math.nan
    skill_p: float = math.nan
    has_skill: bool | None = None

    @property
    def rmse(self) -> float:
        return math.sqrt(self.cv_error)

    @property
    def r2(self) -> float:
        """The share of the mean's error that the model removes. It can be negative."""
        return 1 - self.cv_error / self.mean_error if self.mean_error else math.nan


def headline_of(validation: Validation, response: Array, groups: Groups, folds: int) -> Headline:
    mean_error, mean_error_se = groups.mean_and_error(_residuals_of_mean(response, groups) ** 2)
    if not folds:
        return Headline(folds, mean_error, mean_error_se)
    ours, of_mean = (validation.residuals**2).mean(axis=0), (validation.of_mean**2).mean(axis=0)
    cv_error, cv_error_se = groups.mean_and_error(ours)
    p = _signed_rank_p(groups.means(of_mean - ours))
    is_better = cv_error < (1 - 1e-6) * min(of_mean.mean(), mean_error)
    has_skill = bool(p <= SKILL_LEVEL and is_better)
    return Headline(folds, mean_error, mean_error_se, cv_error, cv_error_se, p, has_skill)


def interval_radius(validation: Validation, groups: Groups) -> float | None:
    """The distance within which 90% of new targets lie from their predictions.

    It is the conformal quantile of the held-out residuals. Fewer than nine groups have none.
    """
    residuals = validation.residuals
    if residuals.size == 0:
        residuals = validation.selection.fit.left_out_residuals
    rank = math.ceil(COVERAGE * (groups.count + 1) - 1e-9)
    if rank > groups.count:
        return None
    return float(np.quantile(np.abs(residuals), rank / groups.count, method="inverted_cdf"))


def _residuals_of_mean(response: Array, groups: Groups) -> Array:
    """Each row's, when it is predicted by the mean of the rows outside its group."""
    centred = response - response.mean()
    totals, sizes = np.bincount(groups.labels, centred), np.bincount(groups.labels)
    return centred + (totals / (len(response) - sizes))[groups.labels]


def _signed_rank_p(gains: Array) -> float:
    """Wilcoxon's one-sided test that the gains are positive. An outlier would blind a t-test."""
    from scipy.stats import wilcoxon  # slow to import, and needed only here

    return float(wilcoxon(gains, alternative="greater").pvalue) if gains.any() else 1.0

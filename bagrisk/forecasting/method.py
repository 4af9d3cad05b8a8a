"""The entry points that forecast, from a table, tuned ridge's error with more training rows."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import stdtrit

from bagrisk.core.arrays import Array
from bagrisk.forecasting.curves import PlausibleCurves, signal_posterior
from bagrisk.forecasting.left_out import left_out_path, rescale_extreme_rows
from bagrisk.forecasting.outcomes import LEAST_ROWS, ErrorForecast, NoForecast, PresentError
from bagrisk.forecasting.population import estimate_population
from bagrisk.forecasting.repeats import is_repeat
from bagrisk.forecasting.sample import SampleSpectrum, decompose, standardised

if TYPE_CHECKING:
    from bagrisk.tables.dataset import Dataset

ROUNDING = 1e-10  # a squared error below this share of the target's variance counts as 0
SKILL_LEVEL = 0.01
EXTREME_RISE = 1.1  # of the error, once extreme rows no longer scale their own columns
HARMLESS_CHANGE = 0.05  # repeated rows that move the forecast by less than this are kept


def forecast_dataset(rows: "Dataset") -> ErrorForecast | NoForecast:
    """Return the forecast of tuned ridge's error with more rows, or the reason why there is none.

    A table that is split by groups or by time gets no forecast.
    """
    if rows.times is not None:
        return NoForecast.TIME
    if not rows.is_by_rows:
        return NoForecast.GROUPS
    return forecast_arrays(rows.features(), rows.response)


def forecast_arrays(features: Array, response: Array) -> ErrorForecast | NoForecast:
    """Forecast the squared error of ridge, tuned by leave-one-out on standardised columns.

    Rows that nearly repeat others are left out, if the forecast would otherwise rest on them.

    Parameters
    ----------
    features : shape (N, d), in any units and with no missing value. The rows are independent.
    response : shape (N,). Two classes may be coded by any two numbers.
    """
    if len(response) < LEAST_ROWS:
        return NoForecast.FEW_ROWS
    whole = _forecast_of_all_rows(features, response)
    if whole in (NoForecast.CONSTANT_TARGET, NoForecast.CONSTANT_COLUMNS):
        return whole
    repeats = is_repeat(features, response)
    if not repeats.any():
        return whole

    if np.count_nonzero(~repeats) < LEAST_ROWS:
        return NoForecast.FEW_DISTINCT_ROWS
    distinct = _forecast_of_all_rows(features[~repeats], response[~repeats])
    if isinstance(distinct, NoForecast):
        return distinct
    distinct = replace(distinct, rows=len(response))
    return whole if isinstance(whole, ErrorForecast) and _agree(whole, distinct) else distinct


def _agree(first: ErrorForecast, second: ErrorForecast) -> bool:
    """Return whether two forecasts of ridge's error with more training rows nearly agree.

    Both their errors at the table's present size must be close, and the factors by which they
    expect that error to fall, at each of the larger sizes that are reported by default.
    """
    ours, theirs = (
        np.append(each.at(each.default_sizes).ratio, each.today.error) for each in (first, second)
    )
    return bool(np.allclose(ours, theirs, rtol=HARMLESS_CHANGE, atol=0))


def _forecast_of_all_rows(features: Array, response: Array) -> ErrorForecast | NoForecast:
    """Return the forecast of tuned ridge's error, or the reason why there is none.

    Every row is taken as an independent draw, even one that repeats another.
    """
    columns, target = standardised(features), standardised(response[:, None])
    if not target.size:
        return NoForecast.CONSTANT_TARGET
    if not columns.size:
        return NoForecast.CONSTANT_COLUMNS
    sample = decompose(columns, target[:, 0])
    if _is_exact_fit(sample):
        return NoForecast.EXACT_FIT
    path = left_out_path(sample)
    curves = PlausibleCurves(
        sample.rows,
        estimate_population(sample),
        path.variance_shares,
        signal_posterior(sample),
        sample.is_wide,
    )
    # The sample's eigenvalues, and so its penalties, are those of the columns divided by √d.
    penalty = path.best_penalty * sample.columns
    residuals = rescale_extreme_rows(columns, sample.response, path.best_residuals, penalty)
    today = _present_error(residuals, sample.response, float(response.var()))
    rise = np.sum(residuals**2) / np.sum(path.best_residuals**2)
    return ErrorForecast(sample.rows, today, curves, bool(rise > EXTREME_RISE))


def _is_exact_fit(sample: SampleSpectrum) -> bool:
    """Whether least squares predicts most rows exactly from the others.

    A row of leverage 1 is fitted exactly whatever its target, and so is no evidence.
    """
    is_evidence = sample.least_squares_slack > ROUNDING
    has_no_residual = np.mean(sample.least_squares_residuals**2) < ROUNDING
    return bool(has_no_residual and is_evidence.mean() > 0.5)


def _present_error(residuals: Array, response: Array, variance: float) -> PresentError:
    """Return the table's leave-one-out error in the target's units, and whether ridge has skill.

    `residuals` are the left-out residuals of the standardised `response`, and `variance` is the
    target's variance before standardising. Skill is a one-sided paired t-test against the left-out
    errors of predicting the mean.
    """
    rows = len(response)
    ours, of_mean = residuals**2, (response * rows / (rows - 1)) ** 2
    gains = of_mean - ours
    by_luck = stdtrit(rows - 1, 1 - SKILL_LEVEL) * gains.std(ddof=1) / np.sqrt(rows)
    return PresentError(
        error=variance * float(ours.mean()),
        error_se=variance * float(ours.std(ddof=1) / np.sqrt(rows)),
        mean_error=variance * float(of_mean.mean()),
        has_skill=bool(gains.mean() > by_luck),
    )

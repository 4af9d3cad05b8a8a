"""Conclusions from a table's learning curves: how estimators compare, and the error forecast."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.forecasting.method import forecast_arrays
from bagrisk.forecasting.outcomes import ErrorForecast, NoForecast
from bagrisk.learners.tuned_ridge import TunedRidge
from bagrisk.populations.splits import ConsecutiveRows, WholeGroups
from bagrisk.populations.table import Table, TableData
from bagrisk.study.case import Case
from bagrisk.study.measuring import Measurements
from bagrisk.verdicts.summary import is_dominated, mean_and_error

RARE_SHARE = 0.15


class Difference(NamedTuple):
    """One estimator's error minus a reference estimator's, paired over the same replicates.

    Attributes
    ----------
    name : the name of the estimator that is compared.
    n : the number of training rows.
    mean, error : the mean of the difference, and its standard error.
    reference : the reference estimator's own mean error at n rows.
    erratic : whether a few extreme fits decide the compared estimator's mean.
    """

    name: str
    n: int
    mean: float
    error: float
    reference: float
    erratic: bool


@dataclass(frozen=True)
class Findings:
    """A reference estimator's error on a table, and how the other estimators compare with it.

    Each standard error includes the sampling of the table itself: see `mean_and_whole_error`.

    Attributes
    ----------
    metric, table : the metric that is compared, and the table that it was measured on.
    name, n : the reference estimator's name, and its largest number of training rows.
    mean, error : the reference's mean of the metric at n rows, and its standard error.
    erratic : whether a few extreme fits decide that mean.
    others : each other estimator's difference from the reference.
    """

    metric: str
    table: TableData
    name: str
    n: int
    mean: float
    error: float
    erratic: bool
    others: list[Difference]

    @property
    def has_rare_class(self) -> bool:
        """Whether one class is rare, and the classifier hardly beats always predicting the other.

        The classifier is the reference estimator. It is False unless the metric is the error rate.
        """
        positive = float(np.mean(self.table.y.array > 0))
        rare = min(positive, 1 - positive)
        return self.metric == "error_rate" and rare < RARE_SHARE and self.mean > 0.9 * rare

    @property
    def is_in_time(self) -> bool:
        """Whether the table is a time series, which is split into consecutive rows."""
        return isinstance(self.table.split, ConsecutiveRows)


def findings(
    series: Sequence[tuple[str, Sequence[Case]]], metric: str, measured: Measurements
) -> Findings | None:
    """Compare the learning curves of several estimators on one table, against a reference.

    Each of `series` is an estimator's name with its cases. The reference is tuned ridge, or else
    the estimator with the least error at its largest n. Return None if no case measured `metric`.
    """
    curves = {
        name: own
        for name, cases in series
        if (own := {c.population.n: c for c in cases if metric in measured.get(c, {})})
    }
    if not curves:
        return None
    last = {name: own[max(own)] for name, own in curves.items()}
    name = min(last, key=lambda k: (not is_forecast(last[k]), measured[last[k]][metric].mean()))
    table, others = table_of(last[name]), []
    for other, own in curves.items():
        if other != name and (shared := own.keys() & curves[name].keys()):
            n = max(shared)
            theirs, ours = (measured[cases[n]][metric] for cases in (own, curves[name]))
            count = min(len(theirs), len(ours))
            mean, error = mean_and_whole_error(theirs[:count] - ours[:count], table, n)
            erratic = is_dominated(theirs, own[n].rounding)
            others.append(Difference(other, n, mean, error, float(ours[:count].mean()), erratic))
    values, n = measured[last[name]][metric], max(curves[name])
    erratic = is_dominated(values, last[name].rounding)
    return Findings(
        metric, table, name, n, *mean_and_whole_error(values, table, n), erratic, others
    )


def mean_and_whole_error(values: Array, table: TableData, n: int) -> tuple[float, float]:
    """Return the mean of replicates on a table, with a standard error that covers new tables too.

    Replicates reuse the table's rows, so more replicates cannot bring that error to 0. Two
    replicates share a fraction ρ of their test rows, which adds ρ/(1 − ρ) times one replicate's
    variance (Nadeau and Bengio, *Inference for the generalization error*). With a separate test
    table, the plain standard error is returned.
    """
    mean, error = mean_and_error(values)
    if table.test_x:
        return mean, error
    shared = table.tested_rows(n) / table.split.ever_tested(table.rows, n)
    if shared >= 1:
        return mean, math.nan
    return mean, error * math.sqrt(1 + len(values) * shared / (1 - shared))


def table_of(case: Case) -> TableData:
    assert isinstance(case.population, Table)
    return case.population.data


def is_forecast(case: Case) -> bool:
    """Return whether a case fits the estimator whose error `forecast` predicts.

    That estimator is one ridge fit, tuned by leave-one-out, on a table's standardised columns.
    """
    population, scenario = case.population, case.scenario
    if not isinstance(population, Table) or population.kernel or population.features:
        return False
    is_tuned = scenario.learner == TunedRidge(scenario.ensemble.bags, intercept=True)
    return is_tuned and scenario.ensemble.has_equal_bags and population.data.is_standardized


@lru_cache(maxsize=2)
def forecast_of(table: TableData) -> ErrorForecast | NoForecast:
    """Return a forecast of how more rows would lower tuned ridge regression's error on a table.

    If no forecast can be made, as for a time series, return the reason.
    """
    if isinstance(table.split, WholeGroups) and not table.split.for_kernel:
        return NoForecast.GROUPS
    if isinstance(table.split, ConsecutiveRows):
        return NoForecast.TIME
    if table.test_x:
        return NoForecast.OTHER_TEST_ROWS
    return forecast_arrays(table.x.array, table.y.array)

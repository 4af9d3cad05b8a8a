"""Formatting a run's tables of results as the short summary that is printed at the terminal."""

import math
from collections.abc import Sequence
from itertools import repeat

import pandas as pd

from bagrisk.commands.plan import Plan
from bagrisk.metrics import METRICS, SECONDS, Unit, traits_of
from bagrisk.reports.terminal import (
    MOST_ROWS,
    naming_columns,
    shared_columns,
    shared_text,
    table_text,
    wrapped,
)
from bagrisk.reports.verdicts import comparison_text
from bagrisk.spec.panels import SeriesPanel
from bagrisk.spec.settings import RESOLVED, SETTINGS
from bagrisk.study.case import Case
from bagrisk.study.result_tables import ALWAYS_NAMED

USUAL_METRICS = ("risk", "error_rate", "log_loss", "bias", "variance", "train_error", "norm2")
NEAR = "* So near the threshold, or the edge, that the mean says little about the limit."


def summary_lines(plan: Plan) -> list[str]:
    """Return the lines that summarise a finished run at the terminal.

    They show the verdicts if there are any. Otherwise they show the simulated means and timings,
    or failing those the theory.
    """
    study, results = plan.study, plan.results
    if "comparison.csv" in results:
        return _comparison_lines(plan)
    drawn = [
        name
        for layout in plan.layouts
        if isinstance(layout.spec, SeriesPanel)
        for name in layout.spec.y
    ]
    rows = {"simulation.csv": study.simulated, "timing.csv": study.timed}
    shown = {name: cases for name, cases in rows.items() if name in results}
    shown = shown or {"theory.csv": [case for case in study.cases if case.has_limits]}
    further = dict.fromkeys(str(metric) for case in study.cases for metric in case.spec.metrics)
    in_order = (*drawn, study.cases[0].main_metric, *further, *USUAL_METRICS, "support", SECONDS)
    metrics = [name for name in in_order if name not in RESOLVED]
    lines = []
    for name, cases in shown.items():
        table = _without_rounding(results[name], cases[:MOST_ROWS])
        first, *others = [metric for metric in dict.fromkeys(metrics) if metric in table] or [""]
        asked = [
            column
            for m in {**METRICS, **further}
            for column in (f"formula_{m}", f"{m}_limit", f"{m}_limit_se")
        ]
        beside = [first, f"{first}_se", "at"]
        beside += [column for m in further if m != first for column in (m, f"{m}_se")]
        others = [metric for metric in others if metric not in beside]
        if name == "simulation.csv":
            table = table.assign(**_theory_columns(cases, [first, cases[0].main_metric]))
            beside.insert(3, f"theory_{first}")
            others = [column for m in others for column in (m, f"theory_{m}")]
        asked = [name for name in asked if name in table and table[name].notna().any()]
        is_near = table.get("near_threshold", pd.Series([False]))
        if is_near.any():
            table[""], beside = is_near.map({True: "*", False: ""}), [*beside, ""]
        naming, shared = _naming_and_shared(plan, table, is_simulated=name != "theory.csv")
        columns = ([c for c in names if c in table] for names in (naming, beside, asked + others))
        text = table_text(_with_short_errors(table), *columns)
        lines += [*shared_text(table, shared), text + (wrapped(NEAR) + "\n") * bool(is_near.any())]
    return lines


def _naming_and_shared(
    plan: Plan, table: pd.DataFrame, *, is_simulated: bool = True
) -> tuple[list[str], list[str]]:
    """Return two lists of columns for printing a table of results.

    The first has the settings that tell its rows apart. The second has the notable settings that
    all rows share, which are printed once above the table.
    """
    given = plan.study.cases[0].settings
    notable = [
        name
        for name, setting in SETTINGS.items()
        if name in ALWAYS_NAMED or given[name] != setting.default
        if given[name] is not None and (is_simulated or not setting.simulation_only)
    ]
    shared = shared_columns(table, notable)
    chosen = [name for name in plan.naming if name in RESOLVED]
    varied = [name for name in plan.naming if name in table and name not in (*shared, *chosen)]
    return naming_columns(table, varied) + chosen, shared


def _with_short_errors(table: pd.DataFrame) -> pd.DataFrame:
    """Return the table with each standard error rounded to two digits, which are all that count."""
    errors = [column for name in table if (column := f"{name}_se") in table]
    return table.assign(**{name: table[name].map("{:.2g}".format).astype(float) for name in errors})


def _comparison_lines(plan: Plan) -> list[str]:
    table, judged = plan.results["comparison.csv"].copy(), plan.study.comparisons()
    for column in ("theory", "simulation", "se", "limit", "limit_se"):
        pairs = zip(judged, table[column], strict=True)
        table[column] = [_shown(case, metric, value) for (case, metric), value in pairs]
    return list(comparison_text(table, *_naming_and_shared(plan, table)))


def _theory_columns(cases: Sequence[Case], metrics: list[str]) -> dict[str, list[float]]:
    """Return a column `theory_<metric>` of the cases' predicted values, for each of the `metrics`.

    A case with no prediction gets NaN. A metric that no case has a prediction for gets no column.
    """
    return {
        f"theory_{name}": [_shown(c, name, c.claim.metrics.get(name, math.nan)) for c in cases]
        for name in metrics
        if any(name in case.claim.metrics for case in cases)
    }


def _without_rounding(table: pd.DataFrame, cases: Sequence[Case]) -> pd.DataFrame:
    """Return the table with 0 for each error that is only rounding, in the first `cases`' rows."""
    table = table.copy()
    for column in table:
        if (metric := column.removesuffix("_se")) in METRICS:
            values = table[column].tolist()
            values[: len(cases)] = map(_shown, cases, repeat(metric), values[: len(cases)])
            table[column] = values
    return table


def _shown(case: Case, metric: str, value: float) -> float:
    """Return a metric's value for printing, with 0 for an error that is only rounding (8e-31)."""
    floor = 1e-22 * min(filter(None, case.population.variance_parts), default=0.0)
    if (traits := traits_of(metric)).unit is Unit.SQUARED_COEFFICIENT:
        floor /= case.population.column_variance
    return 0.0 if traits.is_error and abs(value) < floor else value

"""What a run prints of its tables."""

import math
from collections.abc import Sequence

import pandas as pd

from bagrisk.commands.plan import Plan
from bagrisk.metrics import METRICS, SECONDS, Unit, traits_of
from bagrisk.reports.terminal import table_text
from bagrisk.reports.verdicts import comparison_text
from bagrisk.spec.panels import SeriesPanel
from bagrisk.spec.settings import RESOLVED
from bagrisk.study.case import Case

USUAL_METRICS = ("risk", "error_rate", "log_loss", "bias", "variance", "train_error", "norm2")


def summary_lines(plan: Plan) -> list[str]:
    """The verdicts; or else the simulation and the timings; or else the theory."""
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
    naming, lines = plan.naming, []
    for name, cases in shown.items():
        table = _without_rounding(results[name], cases)
        first, *others = [metric for metric in dict.fromkeys(metrics) if metric in table] or [""]
        asked = [
            column
            for m in {**METRICS, **further}
            for column in (f"formula_{m}", f"{m}_limit", f"{m}_limit_se")
        ]
        beside = [first, f"{first}_se", "at"]
        beside += [metric for metric in further if metric != first]  # the user asked for them
        others = [metric for metric in others if metric not in beside]
        if name == "simulation.csv":
            table = table.assign(**_theory_columns(cases, [first, cases[0].main_metric]))
            beside.insert(3, f"theory_{first}")
            others = [column for m in others for column in (m, f"theory_{m}")]
        asked = [name for name in asked if name in table and table[name].notna().any()]
        columns = ([c for c in names if c in table] for names in (naming, beside, asked + others))
        lines.append(table_text(table, *columns))
    return lines


def _comparison_lines(plan: Plan) -> list[str]:
    table, judged = plan.results["comparison.csv"].copy(), plan.study.comparisons()
    for column in ("theory", "simulation", "se", "limit", "limit_se"):
        pairs = zip(judged, table[column], strict=True)
        table[column] = [_shown(case, metric, value) for (case, metric), value in pairs]
    return list(comparison_text(table, plan.naming))


def _theory_columns(cases: Sequence[Case], metrics: list[str]) -> dict[str, list[float]]:
    """Return a column of the claimed values for each of the metrics that has some."""
    return {
        f"theory_{name}": [_shown(c, name, c.claim.metrics.get(name, math.nan)) for c in cases]
        for name in metrics
        if any(name in case.claim.metrics for case in cases)
    }


def _without_rounding(table: pd.DataFrame, cases: Sequence[Case]) -> pd.DataFrame:
    table = table.copy()
    for column in table:
        if (metric := column.removesuffix("_se")) in METRICS:
            pairs = zip(cases, table[column], strict=True)
            table[column] = [_shown(case, metric, value) for case, value in pairs]
    return table


def _shown(case: Case, metric: str, value: float) -> float:
    """Return the value, or 0 for what rounding leaves of an exact fit, such as a bias of 8e-31."""
    floor = 1e-22 * min(filter(None, case.population.variance_parts), default=0.0)
    if (traits := traits_of(metric)).unit is Unit.SQUARED_COEFFICIENT:
        floor /= case.population.column_variance
    return 0.0 if traits.is_error and abs(value) < floor else value

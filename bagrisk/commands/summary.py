"""What a run prints of its tables."""

import math
from collections.abc import Sequence

import pandas as pd

from bagrisk.commands.plan import Plan
from bagrisk.metrics import METRICS, SECONDS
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
        table[column] = [case.without_rounding(metric, value) for (case, metric), value in pairs]
    return list(comparison_text(table, plan.naming))


def _theory_columns(cases: Sequence[Case], metrics: list[str]) -> dict[str, list[float]]:
    """A case with a formula has that in place of our theory."""
    claims = [(case, case.formula or case.theory) for case in cases]
    return {
        f"theory_{name}": [
            case.without_rounding(name, claim.get(name, math.nan)) for case, claim in claims
        ]
        for name in metrics
        if any(name in claim for _, claim in claims)
    }


def _without_rounding(table: pd.DataFrame, cases: Sequence[Case]) -> pd.DataFrame:
    table = table.copy()
    for column in table:
        if (metric := column.removesuffix("_se")) in METRICS:
            pairs = zip(cases, table[column], strict=True)
            table[column] = [case.without_rounding(metric, value) for case, value in pairs]
    return table

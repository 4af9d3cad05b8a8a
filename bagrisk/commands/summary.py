"""What a run prints of its tables."""

import math
from collections.abc import Mapping, Sequence

import pandas as pd

from bagrisk.figures.drawing.comparison import comparison_text
from bagrisk.metrics import METRICS, SECONDS
from bagrisk.reports.terminal import table_text
from bagrisk.spec.settings import RESOLVED
from bagrisk.spec.values import BEST
from bagrisk.study.case import Case
from bagrisk.study.comparing import Comparison
from bagrisk.study.result_tables import varying
from bagrisk.study.study import Study

USUAL_METRICS = ("risk", "error_rate", "log_loss", "bias", "variance", "train_error", "norm2")


def naming_columns(cases: Sequence[Case]) -> list[str]:
    """The columns that tell rows apart."""
    names = varying(cases) or ["gamma", "theta", "bags"]
    names += [used for used, k in RESOLVED.items() if any(c.settings[k] == BEST for c in cases)]
    has_labels = len({case.spec.label for case in cases}) > 1
    return ["label", *names] if has_labels else names


def summary_lines(study: Study, results: Mapping[str, pd.DataFrame], drawn: list[str]) -> list[str]:
    """The simulation and the timings; or, if there are none, the theory."""
    rows = {"simulation.csv": study.simulated, "timing.csv": study.timed}
    shown = {name: cases for name, cases in rows.items() if name in results}
    shown = shown or {"theory.csv": [case for case in study.cases if case.has_limits]}
    metrics = [
        name for name in (*drawn, *USUAL_METRICS, "support", SECONDS) if name not in RESOLVED
    ]
    naming, lines = naming_columns(study.cases), []
    for name, cases in shown.items():
        table = _without_rounding(results[name], cases)
        first, *others = [metric for metric in dict.fromkeys(metrics) if metric in table]
        asked = [
            column for m in METRICS for column in (f"formula_{m}", f"{m}_limit", f"{m}_limit_se")
        ]
        beside = [first, f"{first}_se", "at"]
        if name == "simulation.csv":
            table = table.assign(**_theory_columns(cases, [first, "risk"]))
            beside.append(f"theory_{first}")
            others = [column for m in others for column in (m, f"theory_{m}")]
        asked = [name for name in asked if name in table and table[name].notna().any()]
        columns = ([c for c in names if c in table] for names in (naming, beside, asked + others))
        lines.append(table_text(table, *columns))
    return lines


def comparison_lines(comparison: Comparison, table: pd.DataFrame, naming: list[str]) -> list[str]:
    table = table.copy()
    for column in ("theory", "simulation", "se", "limit", "limit_se"):
        pairs = zip(comparison.pairs, table[column], strict=True)
        table[column] = [case.without_rounding(metric, value) for (case, metric), value in pairs]
    return list(comparison_text(table, naming))


def _theory_columns(cases: Sequence[Case], metrics: list[str]) -> dict[str, list[float]]:
    return {
        f"theory_{name}": [c.without_rounding(name, c.theory.get(name, math.nan)) for c in cases]
        for name in metrics
        if any(name in case.theory for case in cases)
    }


def _without_rounding(table: pd.DataFrame, cases: Sequence[Case]) -> pd.DataFrame:
    table = table.copy()
    for column in table:
        if (metric := column.removesuffix("_se")) in METRICS:
            pairs = zip(cases, table[column], strict=True)
            table[column] = [case.without_rounding(metric, value) for case, value in pairs]
    return table

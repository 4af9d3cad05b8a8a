"""The verdicts, as a figure and in words."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from bagrisk.figures.drawing.canvas import label_axis, new_figure, saved
from bagrisk.figures.drawing.sizes import draw_lines_in_n
from bagrisk.figures.drawing.style import GREY, PALETTE, Tell, styled
from bagrisk.figures.drawing.texts import is_math, wrapped
from bagrisk.reports.terminal import table_text

LOOKS: dict[str, dict[str, Any]] = {
    "agree": {"color": PALETTE[0], "marker": "o"},
    "disagree": {"color": PALETTE[1], "marker": "X", "markersize": 7},
    "inconclusive": {"color": GREY, "marker": "o", "markerfacecolor": "white"},
}
JUDGED = {"limit": "in the limit", "size": "at their own size"}
WORST_SHOWN, INCONCLUSIVE_SHOWN = 5, 8


def verdict_counts(table: pd.DataFrame) -> dict[str, int]:
    return {verdict: int((table["verdict"] == verdict).sum()) for verdict in LOOKS}


def counts_in_words(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {verdict}" for verdict, count in counts.items())


def comparison_text(table: pd.DataFrame, settings: Sequence[str]) -> Iterator[str]:
    """The worst cases, what would settle the inconclusive ones, and the counts."""
    names = [
        *settings,
        *(["metric"] if table["metric"].nunique() > 1 or not settings else []),
        "at",
    ]
    unsettled = table["verdict"] == "inconclusive"
    if len(judged := table[~unsettled]):
        shown = max(WORST_SHOWN, int((judged["verdict"] == "disagree").sum()))
        worst = judged.loc[_share_of_tolerance(judged).abs().nlargest(shown).index]
        yield "The worst cases, by their share of the tolerance:"
        found = [name for name in ("simulation", "limit") if worst[name].notna().any()]
        extras = ["limit_se", "sizes"] if "limit" in found else ["se"]
        yield table_text(worst, names, ["theory", *found, "tolerance", "verdict"], extras)
    if unsettled.any():
        yield "Inconclusive:"
        yield table_text(table[unsettled], names, [], most_rows=INCONCLUSIVE_SHOWN, remark="reason")
    yield f"{len(table)} comparison(s): {counts_in_words(verdict_counts(table))}."
    if closeness := closeness_in_words(table):
        yield f"They agree {closeness}."


def closeness_in_words(table: pd.DataFrame) -> str:
    """The median and the largest relative tolerance of the cases that agree, by what was judged."""
    agreeing = table[table["verdict"] == "agree"].dropna(subset="relative_tolerance")
    parts = []
    for at, shares in agreeing.groupby("at")["relative_tolerance"]:
        usual, worst = _percent(shares.median()), _percent(shares.max())
        at_worst = "" if worst == usual else f"; at worst {worst}"
        parts.append(f"{JUDGED[at]} to within {usual}{at_worst}")
    return ", and ".join(parts)


def _percent(share: float) -> str:
    return f"{100 * share:.2g}%"


def draw_comparison(
    table: pd.DataFrame, sizes: pd.DataFrame, naming: Sequence[str], title: str | None, tell: Tell
) -> bytes:
    """The simulation against the theory, their difference in tolerances, and any lines in 1/n."""
    with styled(f"{title}{set(table['label'])}", tell):
        figure = _comparison_figure(table, sizes, naming)
        title = title or "Simulation against theory"
        figure.suptitle(wrapped(title, 90), parse_math=is_math(title))
        return saved(figure, "png")


def _comparison_figure(table: pd.DataFrame, sizes: pd.DataFrame, naming: Sequence[str]) -> Figure:
    table = table.assign(simulation=_judged(table))
    shares = _share_of_tolerance(table)
    reach = float(np.clip(1.1 * shares.fillna(0).abs().max(), 1.5, 6))
    values = table[["theory", "simulation"]].to_numpy().ravel()
    values = values[np.isfinite(values)] if np.isfinite(values).any() else np.array([0.0, 1.0])
    is_log = values.max() > 30 * values.min() > 1e-9 * values.max()
    count = 3 if len(sizes) else 2
    figure = new_figure(4.4 * count, 4)
    left, right, *others = figure.subplots(1, count)
    if len(sizes):
        draw_lines_in_n(others[0], sizes, naming, "simulation / theory")
    left.set(xscale="log" if is_log else "linear", yscale="log" if is_log else "linear")
    diagonal = [values.min() - 0.1 * abs(values.min()), values.max() + 0.1 * abs(values.max())]
    left.plot(diagonal, diagonal, color="0.75", linewidth=0.8)
    right.axhspan(-1, 1, color="0.93", label="within tolerance")
    right.axhline(0, color="0.75", linewidth=0.8)
    for verdict, look in LOOKS.items():
        rows = table[table["verdict"] == verdict]
        left.plot(rows["theory"], rows["simulation"], ls="none", **look)
        heights, label = shares[rows.index].clip(-reach, reach), f"{verdict} ({len(rows)})"
        right.plot(rows.index + 1, heights, ls="none", label=label, **look)
    right.set(xlim=(0, len(table) + 1), ylim=(-1.05 * reach, 1.05 * reach))
    right.xaxis.set_major_locator(MaxNLocator(integer=True))
    right.set(xlabel="row of comparison.csv", ylabel="(simulation − theory) / tolerance")
    label_axis(left.xaxis, "theory")
    label_axis(left.yaxis, "simulation")
    figure.legend(*right.get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def _judged(table: pd.DataFrame) -> pd.Series:
    """What the tolerance applies to: the extrapolated limit, or else the mean at one size."""
    return table["limit"].fillna(table["simulation"])


def _share_of_tolerance(table: pd.DataFrame) -> pd.Series:
    """NaN, and so not drawn, where the theory or the estimate is missing."""
    shares = (_judged(table) - table["theory"]) / table["tolerance"]
    return shares.fillna(0.0).where(_judged(table).notna() & table["theory"].notna())

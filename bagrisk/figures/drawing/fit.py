"""The figure of the `fit` command: the candidates' errors, and the chosen model's predictions."""

from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bagrisk.figures.drawing.canvas import colours, label_axis, new_figure
from bagrisk.figures.drawing.style import GREY
from bagrisk.figures.drawing.symbols import phrase
from bagrisk.figures.drawing.texts import wrapped
from bagrisk.reports.fit_text import by_kind

MOST_NAMED_SERIES = 6


def draw_fit(
    candidates: pd.DataFrame,
    left_out: pd.DataFrame,
    target: str,
    mean_error: float,
    in_time: bool = False,
) -> Figure:
    """Return a figure of the candidate models' left-out errors, and the chosen one's predictions.

    The errors of bagging are drawn against the share of rows θ, and those of plain ridge against
    its penalty λ. `mean_error` is the error of predicting the mean. Call this within `styled`.
    """
    bagged, plain = by_kind(candidates)
    penalised = plain[plain["ridge"] > 0]
    # Without a penalty, the fit on all rows is where the curve over θ ends.
    by_theta = pd.concat([bagged, plain[plain["ridge"] == 0]])
    if bagged.empty and len(penalised) > 1 and not by_theta["chosen"].any():
        by_theta = by_theta[:0]  # there is no such curve
    kinds = [(x, rows) for x, rows in (("theta", by_theta), ("ridge", penalised)) if len(rows)]
    figure = new_figure(4.2 * (len(kinds) + 1), 4.3)
    *panels, last = figure.subplots(1, len(kinds) + 1)
    least = candidates["loo_error"].min()
    top = 1.3 * max(min(candidates["loo_error"].max(), max(mean_error, 3 * least)), mean_error)
    for axes, (x, rows) in zip(panels, kinds, strict=True):
        if top > 8 * least > 1e-12 * top:
            axes.set(yscale="log", ylim=(least / 2, 1.3 * top))
        else:
            axes.set_ylim(0, top or 1)
        _draw_errors(axes, x, rows, mean_error)
    _draw_predictions(last, left_out.dropna(subset="predicted"), target, in_time)
    return figure


def _draw_errors(axes: Axes, x: str, rows: pd.DataFrame, mean_error: float) -> None:
    sizes = rows.loc[rows["theta"] < 1, "bags"]
    if sizes.nunique() == 1 and rows["sampling"].nunique() == 1:
        rows = rows.assign(bags=sizes.iloc[0])  # at θ = 1 one member stands for any number
    names = ["sampling", "ridge", "bags", "column_share", "label"] if x == "theta" else ["label"]
    rows = rows.assign(label=rows["standardize"].map({False: "raw", True: "standardised"}))
    keys = [name for name in names if rows[name].nunique() > 1]
    series = list(rows.groupby(keys, sort=False)) if keys else [((), rows)]
    for index, ((values, curve), colour) in enumerate(
        zip(series, colours(len(series)), strict=True)
    ):
        curve = curve.sort_values(x)
        label = wrapped(phrase(tuple(zip(keys, values, strict=True)), 3), 45, 1) or "left-out error"
        style = {
            "color": colour,
            "marker": "o",
            "label": label if index < MOST_NAMED_SERIES else None,
        }
        axes.errorbar(curve[x], curve["loo_error"], curve["loo_error_se"], elinewidth=0.7, **style)
        if curve["rescaled_train_error"].notna().any():
            label = "training error / (1 − θ)²" if index == 0 else ""
            axes.plot(curve[x], curve["rescaled_train_error"], "--x", color=colour, label=label)
    axes.axhline(mean_error, color=GREY, linestyle=":", label="predicting the mean")
    if len(chosen := rows[rows["chosen"]]):
        ring: dict[str, Any] = {"markersize": 11, "markerfacecolor": "none", "color": "black"}
        axes.plot(chosen[x], chosen["loo_error"], "o", label="chosen", **ring)
    axes.set_xscale("log" if x == "ridge" else "linear")
    axes.set_title("Plain ridge" if x == "ridge" else "Bagged", loc="left")
    label_axis(axes.xaxis, x)
    label_axis(axes.yaxis, "left-out squared error ± s.e.")
    axes.legend(loc="upper center", bbox_to_anchor=(0.5, -0.16), ncols=1 if len(keys) > 1 else 2)


def _draw_predictions(axes: Axes, left_out: pd.DataFrame, target: str, in_time: bool) -> None:
    both = left_out[["observed", "predicted"]].to_numpy()
    ends = [both.min(), both.max()]
    axes.plot(ends, ends, color="0.75", linewidth=0.8)
    crowded = len(left_out) > 2000
    style: dict[str, Any] = {"alpha": 0.15 if crowded else 0.8, "markersize": 1.5 if crowded else 4}
    axes.plot(left_out["observed"], left_out["predicted"], "o", color=colours(1)[0], **style)
    how = "from earlier rows" if in_time else "when left out"
    axes.set(xlabel=wrapped(f"observed {target}", 55, 2), ylabel=f"predicted {how}")
    axes.set_title("The chosen model", loc="left")

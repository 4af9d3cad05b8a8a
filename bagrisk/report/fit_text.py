"""A fit of a user's table, and its predictions, in words."""

import math
import re
import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

import pandas as pd

from bagrisk.errors import excerpt
from bagrisk.report.terminal import table_text

if TYPE_CHECKING:
    from bagrisk.applied.data import TrainingData
    from bagrisk.applied.headline import Headline
    from bagrisk.applied.prediction import Predictions

WIDTH = 79
MOST_NAMES = 12
LEAST_GROUPS_FOR_SKILL = 7  # with six, even a gain in every one has p = 1/64


def reading_text(source: str, data: "TrainingData") -> Iterator[str]:
    """What was read: the rows, their groups, and the columns by role."""
    rows, groups = len(data.rows.response), data.rows.groups
    sheet = f", sheet {excerpt(data.sheet)}" if data.sheet else ""
    skipped = {"with a missing cell": data.incomplete_rows, "commented out": data.comments}
    without = " and ".join(f"{count:,} {why}" for why, count in skipped.items() if count)
    yield f"Read {source}{sheet}: {rows:,} rows" + (f", without {without}." if without else ".")
    coding = ", ".join(f"{name} = {code}" for code, name in enumerate(data.target_classes))
    classes = [f"{name} ({len(classes)})" for name, classes in data.categories.items()]
    grouping = "none; each row counts as independent"
    if groups.count < rows:
        grouping = f"{groups.count:,}, by {' and '.join(groups.sources)}"
    roles = {
        "target": data.target + (f" ({coding})" if coding else ""),
        "numbers": f"{len(data.columns):,}: {folded(data.columns)}" if data.columns else "",
        "categories": folded(classes),
        "row names": folded([name for name in data.identifiers if name not in data.left_out]),
        "left out": folded(data.left_out),
        "groups": grouping,
    }
    for role, text in roles.items():
        if text:
            yield textwrap.fill(
                text, WIDTH, initial_indent=f"  {role:12}", subsequent_indent=" " * 14
            )


def folded(names: Sequence[str]) -> str:
    """The names, with a long run of like ones as its two ends: "x_001 to x_100, water"."""
    parts = []
    for _, run in groupby(names, lambda name: re.sub(r"\d+(\.\d+)?", "0", name)):
        alike = list(run)
        parts += [f"{alike[0]} to {alike[-1]}"] if len(alike) > 3 else alike
    if len(parts) > MOST_NAMES:
        parts = [*parts[: MOST_NAMES - 2], "...", parts[-1]]
    return ", ".join(parts)


def by_kind(candidates: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The bagged candidates, and those that are one unweighted fit on all rows."""
    is_even = candidates["sampling"].isin(["none", "subsample", "bernoulli"])
    is_plain = (candidates["theta"] == 1) & (candidates["column_share"] == 1) & is_even
    return candidates[~is_plain], candidates[is_plain]


def fit_text(
    candidates: pd.DataFrame, headline: "Headline", groups: int, rows: int
) -> Iterator[str]:
    """The best of each kind beside the mean, then the headline."""
    best = [
        kind.sort_values(["chosen", "loo_error"], ascending=[False, True]).iloc[0].to_dict()
        | {"candidate": f"best {name}"}
        for name, kind in zip(("bagged", "ridge"), by_kind(candidates), strict=True)
        if len(kind)
    ]
    mean = {"loo_error": headline.mean_error, "loo_error_se": headline.mean_error_se}
    table = pd.DataFrame([*best, {"candidate": "the mean", **mean}])
    table = table.assign(
        se=table["loo_error_se"].map("{:.2g}".format),
        ridge=table["ridge"].map("{:.3g}".format, na_action="ignore"),
        scaled=table["standardize"].map({True: "yes", False: "no"}),
        chosen=table["chosen"].map({True: "yes"}),
    )
    names = ["candidate", "sampling", "theta", "ridge", "bags", "scaled"]
    if (candidates["column_share"] < 1).any():
        names.append("column_share")
    yield table_text(table, names, ["loo_error", "se", "chosen"])
    unit = "row" if groups == rows else "group"
    if not headline.folds:
        advice = (
            "The least of several scores is too low as an estimate." if len(candidates) > 1 else ""
        )
        yield textwrap.fill(f"The choice was not cross-validated. {advice}", WIDTH) + "\n"
        return
    r2 = "" if math.isnan(headline.r2) else f", and R² {headline.r2:.3f}"
    yield (
        f"Expected squared error on new {unit}s: {headline.cv_error:.4g} ± "
        f"{headline.cv_error_se:.2g} (s.e.)\n"
        f"That is RMSE {headline.rmse:.4g}{r2}, by {headline.folds}-fold cross-validation."
    )
    yield textwrap.fill(_skill(headline, groups, unit), WIDTH) + "\n"


def _skill(headline: "Headline", groups: int, unit: str) -> str:
    p = "p < 0.001" if headline.skill_p < 0.001 else f"p = {headline.skill_p:.2g}"
    if headline.has_skill:
        return f"The model has skill: it beats predicting the mean ({p} over {groups:,} {unit}s)."
    if not headline.r2 > 0 or headline.skill_p > 0.5:
        return "The model shows no skill: it does no better than predicting the mean."
    if groups < LEAST_GROUPS_FOR_SKILL:
        return f"The model shows no skill: {groups} {unit}s are too few to tell its gain from luck."
    return (
        f"The model shows no skill: its gain over the mean could be luck ({p} over {groups:,} "
        f"{unit}s, and skill needs 0.01)."
    )


def prediction_text(source: str, predictions: "Predictions") -> Iterator[str]:
    """The first predictions, what to doubt in them, and their error if the table has the target."""
    table = predictions.table
    sheet = f", sheet {excerpt(predictions.sheet)}" if predictions.sheet else ""
    yield f"Read {source}{sheet}: {len(table):,} rows.\n"
    shown = [name for name in ("prediction", "lower", "upper") if table[name].notna().any()]
    marked = table.assign(outside=table["outside"].map({True: "yes"}))
    outside = int(marked["outside"].count())
    shown += ["outside"] if outside else []
    yield table_text(marked, ["line", *predictions.identifiers[:2]], shown, most_rows=10)
    notes = [
        f"The model never saw {folded(list(map(excerpt, classes)))} in {excerpt(column)}, and "
        "takes the average class there."
        for column, classes in predictions.unseen.items()
    ]
    if outside:
        notes.append(
            f"{outside:,} row(s) lie outside the training data; do not trust their intervals."
        )
    if skipped := int(table["prediction"].isna().sum()):
        notes.append(f"{skipped:,} row(s) have a missing cell, and no prediction.")
    if table["lower"].isna().all() and not skipped:
        notes.append("The model has no intervals: it is of format 1, or had under nine groups.")
    if errors := predictions.errors():
        note = (
            f"On the {errors['rows']:,} row(s) with a target, the squared error is "
            f"{errors['error']:.4g} (RMSE {math.sqrt(errors['error']):.4g})"
        )
        covered = f", and the 90% intervals cover {errors['covered']:.0%}"
        notes.append(note + ("." if math.isnan(errors["covered"]) else f"{covered}."))
    yield from (textwrap.fill(note, WIDTH) for note in notes)

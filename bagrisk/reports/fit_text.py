"""The text that `fit` and `predict` print: how a table was read, the fit, and its predictions."""

import math
import re
import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import TYPE_CHECKING

import pandas as pd

from bagrisk.core.errors import excerpt
from bagrisk.core.quoting import shell_quoted
from bagrisk.reports.terminal import table_text

if TYPE_CHECKING:
    from bagrisk.fit.headline import Headline
    from bagrisk.fit.intervals import Intervals
    from bagrisk.fit.outcome import Outcome
    from bagrisk.fit.prediction import Predictions
    from bagrisk.tables.holdout import KnownClasses
    from bagrisk.tables.training_data import TrainingData
    from bagrisk.tables.trials import HeldOut

WIDTH = 79
MOST_NAMES = 12
LEAST_GROUPS_FOR_SKILL = 7  # with six, even a gain in every one has p = 1/64


def reading_text(source: str, data: "TrainingData") -> Iterator[str]:
    """Yield the lines that say how a table was read: its rows, groups, and columns by role."""
    rows = len(data.rows.response)
    sheet = f", sheet {excerpt(data.sheet)}" if data.sheet else ""
    filled = int(pd.isna(data.rows.values).sum())
    skipped = {
        "with no target" if filled else "with a missing cell": data.incomplete_rows,
        "commented out": data.comments,
        "of units": data.unit_rows,
    }
    without = " and ".join(f"{count:,} {why}" for why, count in skipped.items() if count)
    yield f"Read {source}{sheet}: {rows:,} rows" + (f", without {without}." if without else ".")
    coding = ", ".join(f"{name} = {code}" for code, name in enumerate(data.target_classes))
    classes = [f"{name} ({len(classes)})" for name, classes in data.categories.items()]
    hidden = f"{data.hidden_rows:,} of the rows, in the workbook; delete them if they are not data"
    roles = {
        "target": data.target + (f" ({coding})" if coding else ""),
        "numbers": f"{len(data.columns):,}: {folded(data.columns)}" if data.columns else "",
        "in days": folded(list(data.dates)),
        "categories": folded(classes),
        "row names": folded([name for name in data.identifiers if name not in data.left_out]),
        "left out": folded(data.left_out),
        "filled in": f"{filled:,} missing cell(s)" if filled else "",
        "hidden": hidden if data.hidden_rows else "",
        "groups" if data.rows.times is None else "time": _held_out(data),
    }
    for role, text in roles.items():
        if text:
            yield textwrap.fill(
                text, WIDTH, initial_indent=f"  {role:12}", subsequent_indent=" " * 14
            )
    if note := target_note(data):
        yield textwrap.fill(note, WIDTH)


def target_note(data: "TrainingData") -> str:
    """Return a warning if the target's values may be codes for classes, and otherwise nothing."""
    if not data.target_codes:
        return ""
    return (
        f"Note: the target has only the values {', '.join(map(str, data.target_codes))}, and is "
        "fitted as a quantity. If they are codes for classes, that means nothing: make a target "
        "of two classes, such as one against the rest."
    )


def known_classes_text(known: "KnownClasses") -> str:
    """Return a note that the reported error is for rows whose categories were seen in training.

    `known` names the categorical columns. If a quick trial fit does worse on rows of an unseen
    category, the note also gives that error, and the `--groups` option that tunes for such rows.
    """
    text = f"It is for rows from the known classes of {folded(known.columns)}."
    if known.if_new is None or (leak := known.if_new.leak) is None:
        return text
    name = known.if_new.partition.name
    return (
        f"{text} For a new class of {name}, {_trial(known.if_new)} has the error "
        f"{leak.held_out:.3g}, against {leak.by_rows:.3g}. To tune for that, give "
        f"--groups {shell_quoted(name)}."
    )


def _trial(held_out: "HeldOut") -> str:
    return "a trial fit with a kernel" if held_out.for_kernel else "a trial fit"


def _held_out(data: "TrainingData") -> str:
    """Return text on which rows of a table cross-validation holds out together, and why."""
    if data.held_out is None:
        return "none; each row counts as independent"
    partition, leak = data.held_out.partition, data.held_out.leak
    what = f"{partition.groups.count:,}, by {' and '.join(partition.groups.sources)}"
    flag = "--groups none"
    if partition.times is not None:
        what = f"by {partition.groups.sources[0]}, so each fit is tested on later rows"
        flag = "--time none"
    if leak is None:
        return what
    if (correlation := data.held_out.serial_correlation) is not None:
        what += f". Neighbouring rows' errors have the correlation {correlation:.2f}"
    return (
        f"{what}. Held out so, {_trial(data.held_out)} has the error {leak.held_out:.3g}, against "
        f"{leak.by_rows:.3g} by rows. Give {flag} if new rows will be mixed in with these."
    )


def folded(names: Sequence[str]) -> str:
    """Return a list of names as text. A long run is cut to its ends: "x_001 to x_100, water"."""
    parts = []
    for _, run in groupby(names, lambda name: re.sub(r"\d+(\.\d+)?", "0", name)):
        alike = list(run)
        parts += [f"{alike[0]} to {alike[-1]}"] if len(alike) > 3 else alike
    if len(parts) > MOST_NAMES:
        parts = [*parts[: MOST_NAMES - 2], "...", parts[-1]]
    return ", ".join(parts)


def by_kind(candidates: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Split the candidates that `fit` tried into two tables: bagged fits, and plain ridge.

    Plain ridge is a candidate that takes all the rows, equally weighted, and all the columns.
    """
    is_even = candidates["sampling"].isin(["none", "subsample", "bernoulli"])
    is_plain = (candidates["theta"] == 1) & (candidates["column_share"] == 1) & is_even
    return candidates[~is_plain], candidates[is_plain]


def fit_text(outcome: "Outcome", data: "TrainingData") -> Iterator[str]:
    """Yield the lines that report a fit: the best candidates, and the error for new rows."""
    candidates, headline, rows = outcome.candidates, outcome.headline, data.rows
    best = [
        kind.sort_values(["chosen", "loo_error"], ascending=[False, True]).iloc[0].to_dict()
        | {"candidate": f"best {name}"}
        for name, kind in zip(("bagged", "ridge"), by_kind(candidates), strict=True)
        if len(kind)
    ]
    mean = dict(zip(("loo_error", "loo_error_se"), outcome.mean_score, strict=True))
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
    if outcome.skipped_bags:
        yield "Bags add nothing to ridge on so tall a table; --theta tries them.\n"
    unit = "row" if rows.is_by_rows else "group" if rows.times is None else "period"
    if not headline.folds:
        advice = (
            "The least of several scores is too low as an estimate." if len(candidates) > 1 else ""
        )
        yield textwrap.fill(f"The choice was not cross-validated. {advice}", WIDTH)
        yield "\n".join([*_level_note(outcome, data), ""])
        return
    r2 = "" if math.isnan(headline.r2) else f", and R² {headline.r2:.3f}"
    new, method = f"new {unit}s", f"{headline.folds}-fold cross-validation"
    if rows.times is not None:
        new, method = "later rows", f"{headline.folds} forecasts from the past"
    new += " of known classes" if data.known_classes else ""
    yield (
        f"Expected squared error on {new}: {headline.cv_error:.4g} ± "
        f"{headline.cv_error_se:.2g} (s.e.)\n"
        f"That is RMSE {headline.rmse:.4g}{r2}, by {method}."
    )
    if data.known_classes:
        yield textwrap.fill(known_classes_text(data.known_classes), WIDTH, break_on_hyphens=False)
    if rows.times is not None:
        ahead = round(headline.tested_rows / headline.folds)
        yield f"Each reaches {ahead:,} rows ahead. Further ahead the error can be much larger."
    if not rows.is_by_rows:
        yield f"With rows held out at random it would be {headline.cv_error_by_rows:.4g}."
    if rows.has_classes:
        yield textwrap.fill(
            f"It is the error of the probability of {excerpt(data.target_classes[1])}. The AUC is "
            f"{headline.auc:.3f}, and the error rate {headline.error_rate:.1%}.",
            WIDTH,
        )
    yield textwrap.fill(_skill(headline, unit), WIDTH)
    yield "\n".join([*_level_note(outcome, data), ""])


def _level_note(outcome: "Outcome", data: "TrainingData") -> Iterator[str]:
    """Yield a warning if a table has too few rows, or groups, for its prediction intervals.

    The higher the coverage that the user asks for, the more rows or groups an interval needs.
    """
    intervals = outcome.model.intervals
    if intervals is not None and not intervals.supports(intervals.level):
        units = "rows" if data.rows.groups.count == len(data.rows.response) else "groups"
        units = units if data.rows.times is None else "tested rows"
        yield textwrap.fill(_too_few(intervals, intervals.level, units), WIDTH)


def _too_few(intervals: "Intervals", level: float, units: str) -> str:
    """Return a note that the data are too few for prediction intervals of coverage `level`.

    It gives the highest coverage possible. `units` is the word for what is counted, such as "rows".
    """
    # So that 999 rows are not said to allow only 99%.
    digits = max(2, len(f"{intervals.units:.0f}"))
    highest = math.floor(intervals.highest_level * 10**digits + 1e-9) / 10**digits
    return (
        f"There are no {100 * level:g}% intervals: {intervals.units:,.0f} {units} allow "
        f"{100 * highest:g}% at most. Give --level {highest:g} to fit or to predict."
    )


def _skill(headline: "Headline", unit: str) -> str:
    p = "p < 0.001" if headline.skill_p < 0.001 else f"p = {headline.skill_p:.2g}"
    count = f"{headline.units:,} {unit}s"
    rivals = "the mean" if math.isnan(headline.last_value_error) else "the mean or the last value"
    if headline.has_skill:
        return f"The model has skill: it beats predicting {rivals} ({p} over {count})."
    if not headline.r2 > 0:
        return "The model shows no skill: it does no better than predicting the mean."
    if headline.last_value_error <= headline.cv_error:
        return (
            "The model shows no skill: it beats the past mean, but that is thin evidence in time. "
            f"Repeating the last value does better, with {headline.last_value_error:.4g}."
        )
    cause = f"{p} over {count}, and skill needs 0.01"
    if headline.units < LEAST_GROUPS_FOR_SKILL:
        cause = f"{count} are too few"
    return (
        f"The model shows no skill: the evidence is too thin to tell its gain from luck ({cause})."
    )


def prediction_text(source: str, predictions: "Predictions") -> Iterator[str]:
    """Yield the text that `predict` prints for the rows of the file `source`.

    It shows the first ten predictions, any warnings, and the error on rows that have a target.
    """
    table = predictions.table
    sheet = f", sheet {excerpt(predictions.sheet)}" if predictions.sheet else ""
    hidden = f", of which {predictions.hidden_rows:,} are hidden" if predictions.hidden_rows else ""
    units = ", without 1 of units" if predictions.has_units else ""
    yield f"Read {source}{sheet}: {len(table):,} rows{hidden}{units}.\n"
    shown = [name for name in ("prediction", "lower", "upper") if table[name].notna().any()]
    shown += [] if predictions.positive is None else ["class"]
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
    if predictions.positive is not None:
        notes.append(f"The prediction is the probability of {excerpt(predictions.positive)}.")
    elif predictions.intervals and not predictions.intervals.supports(predictions.level):
        units = "independent rows or groups"
        notes.append(_too_few(predictions.intervals, predictions.level, units))
    elif table["lower"].isna().all() and skipped < len(table):
        notes.append("The model's file keeps no intervals; fit it again.")
    if errors := predictions.errors():
        note = (
            f"On the {errors['rows']:,} row(s) with a target, the squared error is "
            f"{errors['error']:.4g} (RMSE {math.sqrt(errors['error']):.4g})"
        )
        if "auc" in errors:
            note += f", and the error rate {errors['error_rate']:.1%}"
            note += "" if math.isnan(errors["auc"]) else f" (AUC {errors['auc']:.3f})"
        if not math.isnan(errors["covered"]):
            note += (
                f", and the {100 * predictions.level:g}% intervals cover {errors['covered']:.0%}"
            )
        notes.append(f"{note}.")
    yield from (textwrap.fill(note, WIDTH) for note in notes)

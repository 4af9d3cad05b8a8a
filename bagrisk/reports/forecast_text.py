"""A forecast of the error with more rows, or the reason why there is none, in words."""

import math
import textwrap
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from bagrisk.forecasting.outcomes import LEAST_ROWS, ErrorForecast, NoForecast, Ratios
from bagrisk.reports.fit_text import WIDTH, known_classes_text

if TYPE_CHECKING:
    from bagrisk.tables.training_data import TrainingData

MOST_LISTED_SIZES = 12
SLIGHT_GAIN = 0.05  # with the most rows that are forecast, at the hopeful end of the range
MULTIPLES = {2: "twice", 4: "four times", 8: "eight times"}
EXTREME_ROWS = (
    "A few rows have extreme values in some columns. On such tables the range is less reliable, "
    "and more rows often gain more than it says."
)
REASONS = {
    NoForecast.FEW_ROWS: f"it takes at least {LEAST_ROWS} rows, and the table has {{rows}}",
    NoForecast.FEW_DISTINCT_ROWS: (
        f"it takes at least {LEAST_ROWS} distinct rows, and too many of the table's {{rows}} "
        "nearly repeat others"
    ),
    NoForecast.GROUPS: "it takes independent rows, and these are held out in groups",
    NoForecast.TIME: "it takes independent rows, and these are held out in order of time",
    NoForecast.CONSTANT_TARGET: "the target has the same value in every row",
    NoForecast.CONSTANT_COLUMNS: "every feature has the same value in every row",
    NoForecast.OTHER_TEST_ROWS: "it is for new rows like the table's own, and not for a test table",
    NoForecast.KERNEL: "it holds for a linear model, and not for a kernel",
    NoForecast.EXACT_FIT: (
        "the features already give the target exactly, so there is no error left to lower"
    ),
}
REMEDIES = {
    NoForecast.GROUPS: "Give --groups none only if new rows will be mixed in with these.",
    NoForecast.TIME: "Give --time none only if new rows will be mixed in with these.",
    NoForecast.EXACT_FIT: "If a column was computed from the target, give it to --drop.",
}


def reason_text(reason: NoForecast, rows: int) -> str:
    """Return the sentence that says why a table's error with more rows cannot be forecast.

    `rows` is the table's number of rows, which some reasons quote.
    """
    return f"There is no forecast for more rows: {REASONS[reason].format(rows=f'{rows:,}')}."


def refusal_text(reason: NoForecast, data: "TrainingData") -> str:
    """Return the message with which `forecast` declines a table: why, and any remedy."""
    sentences = [reason_text(reason, len(data.rows.response))]
    if data.held_out is not None:
        sources = " and ".join(data.held_out.partition.groups.sources)
        sentences.append(f"They belong together by {sources}.")
    if reason in REMEDIES:
        sentences.append(REMEDIES[reason])
    return " ".join(sentences)


def closing_text(
    outcome: ErrorForecast | NoForecast, rows: int, has_classes: bool, has_skill: bool | None = None
) -> str:
    """Return a paragraph on how more rows would lower a table's error, or why that is unknown.

    Commands other than `forecast` end with it. `rows` is the table's size, and `has_classes` says
    whether its target is a class. A command that has made its own test of skill passes `has_skill`,
    which replaces the forecast's, so that the two never differ.
    """
    if isinstance(outcome, NoForecast):
        return _wrapped(reason_text(outcome, rows))
    near, *_, far = _changes(outcome.at(outcome.default_sizes))
    sentences = [
        f"With twice your {rows:,} rows, expect tuned ridge's squared error to be {near}; "
        f"with eight times, {far}."
    ]
    if not (outcome.today.has_skill if has_skill is None else has_skill):
        sentences.insert(0, "The model shows no skill yet, so more rows may bring none.")
    if outcome.has_extreme_rows:
        sentences.append(EXTREME_ROWS)
    if has_classes:
        sentences.append("The error rate may fall by more, or by less.")
    return _wrapped(" ".join(sentences))


def forecast_text(forecast: ErrorForecast, ratios: Ratios, data: "TrainingData") -> Iterator[str]:
    """Yield the lines that the command `forecast` prints about tuned ridge on a table.

    First comes any warning that the model has no skill. Next are the `ratios` of the error with
    more rows to today's error, as falls in percent. Last is today's error itself.
    """
    if not forecast.today.has_skill:
        yield _wrapped(no_skill_text(forecast)) + "\n"
    yield f"Against your {forecast.rows:,} rows, expect the squared error of tuned ridge to be"
    sizes = [_size(int(n), forecast.rows) for n in ratios.n[:MOST_LISTED_SIZES]]
    for size, change in zip(sizes, _changes(ratios), strict=False):
        yield f"  {size + ':':{max(map(len, sizes)) + 1}}  {change}"
    if (unlisted := len(ratios.n) - len(sizes)) > 0:
        yield f"  ... and {unlisted:,} more"
    yield "Each range is meant to hold the truth four times in five.\n"

    if forecast.has_extreme_rows:
        yield _wrapped(EXTREME_ROWS)
    elif forecast.today.has_skill and forecast.at([forecast.largest_size]).low[0] > 1 - SLIGHT_GAIN:
        yield _wrapped(
            "So more rows would do little for a linear model of these columns. Other columns, or "
            "a more flexible model, might do more."
        )
    yield _wrapped(_level_text(forecast, data.rows.has_classes))
    if data.known_classes:
        # The advice to hold the classes out is left unsaid, since groups get no forecast.
        yield _wrapped(known_classes_text(replace(data.known_classes, if_new=None)))
    if forecast.repeats:
        yield _wrapped(repeats_text(forecast))


def no_skill_text(forecast: ErrorForecast) -> str:
    """Return a warning that ridge predicts a table's target no better than its mean does.

    The warning is for a table where any gain over the mean could be due to chance.
    """
    how = "it does no better than predicting the mean"
    if forecast.today.error < forecast.today.mean_error:
        how = "its gain over predicting the mean could be luck"
    return (
        f"Tuned ridge shows no skill on these rows: {how}. The forecast supposes that there is "
        "a signal to find. If there is none, more rows will gain less than it says."
    )


def repeats_text(forecast: ErrorForecast) -> str:
    """Return a note telling the user that the error forecast ignored near-duplicate rows."""
    return (
        f"{forecast.repeats:,} row(s) nearly repeat others, target included. They were left out, "
        "since the forecast would have rested on them."
    )


def _wrapped(text: str) -> str:
    return textwrap.fill(text, WIDTH, break_on_hyphens=False)


def _level_text(forecast: ErrorForecast, has_classes: bool) -> str:
    today = forecast.today
    rmse = math.sqrt(today.error)
    level = (
        f"Today its squared error is {_estimate(today.error, today.error_se)} (s.e.), by "
        f"leave-one-out, against {_estimate(today.mean_error)} for predicting the mean."
    )
    if has_classes:
        meaning = "It is the error of a score for the classes 0 and 1, not the error rate."
    else:
        meaning = f"That is an RMSE of {_estimate(rmse, today.error_se / (2 * rmse))}."
    return f"{level} {meaning} The ranges above leave out the doubt about this level."


def _estimate(value: float, error: float | None = None) -> str:
    """Return a value as text with three significant digits, and any standard error with two."""
    parts = [(value, 3)] if error is None else [(value, 3), (error, 2)]
    return " ± ".join(f"{float(f'{number:.{digits}g}'):,g}" for number, digits in parts)


def _size(n: int, rows: int) -> str:
    multiple = MULTIPLES.get(n // rows) if n % rows == 0 else None
    return f"with {n:,} rows" + (f", {multiple} as many" if multiple else "")


def _changes(ratios: Ratios) -> list[str]:
    """Return each forecast fall in the error, with its range, as in "2% lower (1% to 4%)".

    `ratios` has the error at each larger number of rows, divided by today's error.
    """
    texts = []
    for ratio, low, high in zip(ratios.ratio, ratios.low, ratios.high, strict=True):
        fall = f"{1 - ratio:.0%} lower" if 1 - ratio > 0.005 else "about the same"
        unit = "" if 1 - ratio > 0.005 else " lower"
        texts.append(f"{fall} ({1 - high:.0%} to {1 - low:.0%}{unit})")
    return texts

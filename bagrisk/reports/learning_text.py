"""The printed summary of a table's learning curves, which compares the estimators' errors."""

import math
import textwrap
from collections.abc import Iterator
from typing import TYPE_CHECKING

from bagrisk.reports.fit_text import WIDTH

if TYPE_CHECKING:
    from bagrisk.study.findings import Difference, Findings

CLEAR = 2  # standard errors
RARE_CLASS = (
    "One class is rare, and such scores seldom predict it, so the error rate says little. "
    "Go by the second panel, or use fit, which gives probabilities and the AUC."
)
METRIC_WORDS = {"test_error": "squared error", "error_rate": "error rate", "log_loss": "log loss"}


def findings_text(found: "Findings") -> Iterator[str]:
    """Yield the printed summary of several estimators' learning curves on one table.

    The lines give the error of one estimator, which serves as the reference, then how each other
    estimator's error differs from that, and then any caveats.
    """
    table, words = found.table, METRIC_WORDS.get(found.metric, found.metric)
    tested = "the test table" if table.test_x else table.split.test_rows_in_words
    level = (
        f"Fitted to {found.n:,} of your {table.rows:,} rows and tested on {tested}, "
        f"{found.name} has {_level(found, words)}."
    )
    if found.erratic:
        level += " A few fits decide that mean, so it is only rough."
    yield textwrap.fill(level, WIDTH)
    if found.others:
        yield f"Against that, the {words} on the same rows is"
    for other in found.others:
        size = f", both on {other.n:,} rows" if other.n != found.n else ""
        line = f"{_change(other, is_rate=found.metric == 'error_rate')} for {other.name}{size}"
        yield textwrap.fill(line, WIDTH, initial_indent="  ", subsequent_indent="    ")
    if found.has_rare_class:
        yield textwrap.fill(RARE_CLASS, WIDTH)
    if found.is_in_time:
        yield "Fits to more rows are tested on later rows, so the curves mix size with period."
    if table.test_x:
        yield "Each ± is a standard error, for this test table alone."
    else:
        yield "Each ± is a standard error, which counts the luck of these very rows too."


def _level(found: "Findings", words: str) -> str:
    if found.metric == "error_rate":
        return f"an error rate of {_estimate(100 * found.mean, 100 * found.error, '%')}"
    text = f"a {words} of {_estimate(found.mean, found.error)}"
    if found.metric == "test_error" and found.mean > 0:
        rmse = math.sqrt(found.mean)
        text += f", which is an RMSE of {_estimate(rmse, found.error / (2 * rmse))}"
    return text


def _change(other: "Difference", *, is_rate: bool) -> str:
    """Return a phrase for how an estimator's error differs from the reference estimator's.

    With `is_rate`, the difference is in percentage points of the error rate. Otherwise it is
    relative to the reference's error.
    """
    if other.erratic:
        return "erratic, and now and then far higher,"
    scale, unit = (100.0, " points") if is_rate else (100 / (other.reference or math.nan), "%")
    size, error = abs(other.mean) * scale, other.error * scale
    side = "higher" if other.mean > 0 else "lower"
    if other.mean == 0 or (size < 0.05 and error < 0.05):
        return "the same"
    if not size > CLEAR * error:
        return f"not clearly different ({_estimate(size, error)}{unit} {side})"
    if not is_rate and other.mean > other.reference:
        return f"{_estimate(1 + size / 100, error / 100)} times as high"
    return f"{_estimate(size, error)}{unit} {side}"


def _estimate(value: float, error: float, unit: str = "") -> str:
    """Write a value to the last digit that its standard error leaves meaningful."""
    if not 1e-6 * abs(value) < error < math.inf:
        return f"{float(f'{value:.3g}'):,g}{unit}"
    places = -math.floor(math.log10(error / 2.5))
    if not -8 < places < 7:
        return f"{value:.3g}{unit} ± {error:.1g}{unit}"
    return " ± ".join(f"{round(each, places):,.{max(places, 0)}f}{unit}" for each in (value, error))

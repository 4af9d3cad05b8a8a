"""The messages that tell a user why a result table lacks a number or a verdict."""

from collections import Counter

import pandas as pd

from bagrisk.core.reasons import Cause, Reason
from bagrisk.metrics import traits_of

_AT_THRESHOLD = "at the threshold, or infinite, once the sizes are rounded"
# Each `{}` takes one of the reason's details.
WORDING = {
    Cause.REFUSED_BY_THEORY: "{}",
    Cause.NOT_IN_THEORY: "the theory has no {} for this case",
    Cause.NOT_IN_SIMULATION: "the simulation has no {} for this case",
    Cause.NOT_IN_BEST_FIT: "the fit that best came to has no {}",
    Cause.NOT_LINEAR: (
        "this fit has no {}: a bias needs one that is linear in y, and a norm one linear in x"
    ),
    Cause.FAILED: "{}",
    Cause.AT_THRESHOLD: "at the threshold, where no n settles it; move gamma or theta",
    Cause.ROUNDS_TO_THRESHOLD: _AT_THRESHOLD,
    Cause.ROUNDS_TO_THRESHOLD_AT_THIS_N: f"{_AT_THRESHOLD}; raise n",
    Cause.INFINITE_MEAN: (
        "the noise has infinite variance, so the mean {} is infinite; center: median is finite"
    ),
    Cause.INFINITE_ERROR: (
        "the noise has no fourth moment, so least squares has a mean with no standard error"
    ),
    Cause.TOO_NEAR_THRESHOLD: (
        "bags: inf has no estimate this near the threshold; raise n, or give a finite bags"
    ),
    Cause.NEGATIVE_MEAN: "bags: inf gave a negative {}, which is no estimate; raise reps",
    Cause.DOMINATED: (
        "one replicate dominates the mean {}, which is then no estimate, and may be infinite; "
        "use center: median, or more reps"
    ),
    Cause.RARE_OUTLIERS: (
        "the outliers carry much of the noise, but are too rare to have been drawn enough"
    ),
    Cause.RARE_EVENT: (
        "the {} is 0 in nearly every replicate, and the theory's comes from an event too rare "
        "to have been drawn enough"
    ),
    Cause.NEEDS_WITHIN: "{}; give within, to measure the gap at this size",
    Cause.NEEDS_ROWS: "{}; about n = {} would settle it",
    Cause.NEEDS_ROWS_AND_REPS: "{}; about n = {} and reps = {} would settle it",
    Cause.NEEDS_REPS: "too few replicates; about reps = {} would settle it",
    Cause.NEEDS_ANY_MORE_REPS: "raise reps",
    Cause.ONE_REPLICATE: "too few replicates; one has no standard error, so raise reps",
    Cause.TOO_MUCH_SCATTER: "the limit is too small against the scatter for any reps to settle it",
    Cause.SECOND_LOOK: "it fails the first look, and {}",
    Cause.NEEDS_BUDGET: "going on would take about budget = {:,} seconds of one core",
    Cause.NEEDS_SIZE: "it needs sizes up to n = {:,}",
    Cause.TOO_LARGE: "it needs n = {:,}, which is too large for this machine",
    Cause.LACKING_AT_SIZE: "at n = {:,}, {}",
    Cause.POWER_LAW: (
        "a power law or a spike changes with d, and approaches no limit along a line in 1/n; "
        "use at: size"
    ),
    Cause.NO_LINE: (
        "the sizes up to n = {:,} approach no limit along a line in 1/n (at: size needs none)"
    ),
    Cause.UNCONFIRMED_LINE: "no further size has confirmed the line in 1/n; {}",
    Cause.FEATURES_MISS_LIMIT: (
        "on this spectrum true features do not approach the limit; try features: surrogate"
    ),
    Cause.DIFFERS_IN_LIMIT: "the simulation's limit is {:.4g}, against {:.4g}",
    Cause.DIFFERS_AT_SIZE: "at n = {:,} the simulation is {:.4g}, against {:.4g}",
}


def in_words(reason: Reason | None) -> str:
    """Return the message for `reason`, the cause of a missing number or verdict; "" for None."""
    if reason is None:
        return ""
    details = [in_words(each) if isinstance(each, Reason) else each for each in reason.details]
    if reason.cause is Cause.SEVERAL:
        return "; ".join(map(str, details))
    text = WORDING[reason.cause].format(*details)
    is_absent = reason.cause in (Cause.NOT_IN_THEORY, Cause.NOT_IN_SIMULATION)
    needs = traits_of(str(details[0])).requirement if is_absent else ""
    return f"{text} (it needs {needs})" if needs else text


def with_worded_reasons(table: pd.DataFrame) -> pd.DataFrame:
    """Return a table of results with each `Reason` in its column `reason` turned into text."""
    return table.assign(reason=list(map(in_words, table["reason"])))


def reason_notes(simulation: pd.DataFrame) -> list[str]:
    """Return a note for each reason why simulated values are missing, with its number of cases.

    `simulation` is the table of simulation results, whose column `reason` must already be text.
    """
    reasons = Counter(filter(None, simulation["reason"]))
    return [f"In {count} case(s), {reason}." for reason, count in reasons.items()]

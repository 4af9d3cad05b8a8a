"""The text that `compare` prints about its verdicts, and the numbers that summarise them."""

from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from bagrisk.reports.terminal import shared_columns, shared_text, table_text, wrapped
from bagrisk.verdicts.judgement import VERDICTS

JUDGED = {"limit": "in the limit", "size": "at their own size"}
WORST_SHOWN, INCONCLUSIVE_SHOWN = 5, 8


def verdict_counts(table: pd.DataFrame) -> dict[str, int]:
    return {verdict: int((table["verdict"] == verdict).sum()) for verdict in VERDICTS}


def counts_in_words(counts: dict[str, int]) -> str:
    return ", ".join(f"{count} {verdict}" for verdict, count in counts.items())


def comparison_text(
    table: pd.DataFrame, settings: Sequence[str], shared: Sequence[str] = ()
) -> Iterator[str]:
    """Yield the printed summary of a table of verdicts.

    It shows the cases whose gap between simulation and theory is largest relative to its tolerance,
    then the inconclusive cases with their reasons, and then how many got each verdict. `settings`
    are the columns that tell the cases apart. The `shared` columns are the same in all cases.
    """
    names = [*settings, "metric", "at"]
    constant = shared_columns(table, names)
    yield from shared_text(table, [*shared, *constant])
    names = [name for name in names if name not in constant]
    unsettled = table["verdict"] == "inconclusive"
    if len(judged := table[~unsettled]):
        shown = max(WORST_SHOWN, int((judged["verdict"] == "disagree").sum()))
        worst = judged.loc[share_of_tolerance(judged).abs().nlargest(shown).index]
        if len(worst) < len(table):
            yield "The worst cases, by their share of the tolerance:"
        found = [name for name in ("simulation", "limit") if worst[name].notna().any()]
        extras = ["limit_se", "sizes"] if "limit" in found else ["se"]
        yield from _some_cases(worst, names, ["theory", *found, "tolerance", "verdict"], extras)
    if unsettled.any():
        yield "Inconclusive:"
        options = {"most_rows": INCONCLUSIVE_SHOWN, "remark": "reason"}
        yield from _some_cases(table[unsettled], names, [], [], **options)
    yield f"{len(table)} comparison(s): {counts_in_words(verdict_counts(table))}."
    if closeness := closeness_in_words(table):
        yield wrapped(f"They agree {closeness}.")


def _some_cases(
    rows: pd.DataFrame, names: list[str], results: list[str], extras: list[str], **options: Any
) -> Iterator[str]:
    """Yield some `rows` of the table of verdicts as text, under a line with what they all share.

    The columns `names` identify a row. The columns `results` are always shown, and the `extras`
    where there is room.
    """
    shared = shared_columns(rows, names)
    yield from shared_text(rows, shared)
    yield table_text(
        rows, [name for name in names if name not in shared], results, extras, **options
    )


def closeness_in_words(table: pd.DataFrame) -> str:
    """Return a phrase that says how closely simulation matches theory in the cases that `agree`.

    It gives the median and the largest of their relative tolerances, separately for cases judged
    in the limit and at their own size.
    """
    agreeing = table[table["verdict"] == "agree"].dropna(subset="relative_tolerance")
    parts = []
    for at, shares in agreeing.groupby("at")["relative_tolerance"]:
        usual, worst = _percent(shares.median()), _percent(shares.max())
        at_worst = "" if worst == usual else f"; at worst {worst}"
        parts.append(f"{JUDGED[at]} to within {usual}{at_worst}")
    return ", and ".join(parts)


def _percent(share: float) -> str:
    return f"{100 * share:.2g}%"


def judged_value(table: pd.DataFrame) -> pd.Series:
    """Return, for each row of a table of verdicts, the simulated value compared with the theory.

    That value is the simulation extrapolated to infinite n if there is one, and otherwise the
    simulated mean at the case's own n.
    """
    return table["limit"].fillna(table["simulation"])


def share_of_tolerance(table: pd.DataFrame) -> pd.Series:
    """Return (simulation − theory)/tolerance for each row of a table of verdicts.

    The tolerance is the largest gap that counts as agreement. The result is NaN, and so is not
    plotted, where the theory's value or the simulated one is missing.
    """
    shares = (judged_value(table) - table["theory"]) / table["tolerance"]
    return shares.fillna(0.0).where(judged_value(table).notna() & table["theory"].notna())

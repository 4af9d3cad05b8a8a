"""The default study that `plot` runs on a table that comes with no spec.

The study answers three questions: how good a model is on the table's rows, whether more rows would
help, and whether bags, a ridge or a kernel would. `overview.yaml` lists the estimators. This module
chooses their sizes and replicates from the table, and adds the baseline of predicting the mean.
"""

import math
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from bagrisk.files.documents import Entry, Place, read_document
from bagrisk.populations.table import TableData
from bagrisk.spec.document import Spec
from bagrisk.spec.labels import described
from bagrisk.spec.levels import Given, Level, first_in, values_in
from bagrisk.spec.panels import LearningPanel, PanelSpec
from bagrisk.spec.settings import KEYS, SETTINGS
from bagrisk.spec.tables import is_table
from bagrisk.spec.values import BEST, LOO, Fields
from bagrisk.study.default_curves import smallest_table, with_default_option
from bagrisk.study.inputs import Inputs
from bagrisk.study.scenarios import obstacle_to_kernel, obstacle_to_loo
from bagrisk.study.study import Study

SIZES, MOST_TESTED = 9, 4000
MOST_KERNEL_ROWS = 800
MOST_FIT_OPERATIONS = 2e10  # n d min(n, d), at the largest size
MOST_THEORY_OPERATIONS = 5e6  # the same for the whole table; the theory takes hundreds of fits
REPS = (10, 20, 40, 80)
TESTS_PER_ROW, MOST_TESTS = 8, 8000  # at each size, over all its replicates
OF_BASELINE = ("n", "reps", "seed", "test_data", "simulate")  # the flags that it follows
PLACE = Place("the default figure")


def overview_document() -> Entry:
    return read_document(Path(__file__).with_suffix(".yaml"), "")


def overview_study(spec: Spec) -> Study:
    """Return the default study of a table, with sizes, replicates and panels chosen to suit it.

    `spec` is the bundled `overview.yaml`, read with the user's flags, which name the table.
    """
    inputs, flags = Inputs(has_flexible_learner=True), spec.flags
    if not all(map(is_table, flags["data"].values)):
        raise flags["data"].place.error("this is no table, and so it needs a spec")
    limited = [with_default_option(each, "test_rows", MOST_TESTED) for each in flags["data"].values]
    data = Given(tuple(limited), flags["data"].place)
    table = smallest_table({**flags, "data": data}, inputs)
    levels = [each for level in spec.levels if (each := _possible(level, flags))]
    label = "predicting the mean" if data.values[0].get("intercept", True) else "predicting 0"
    baseline = _level(label=label, sampling="none", ridge=math.inf, equivalent="none")
    levels.append(baseline | {name: flags[name] for name in OF_BASELINE if name in flags})
    cases = [
        each for level in levels for each in _with_sizes({**level, "data": data}, table, flags)
    ]

    figure = spec.figure if spec.figure.given() else replace(spec.figure, footer=_footer(table))
    panels, title = spec.panels or _panels(table, flags), spec.title or _title(data.values)
    resolved = replace(spec, top={}, cases=cases, flags={}, panels=panels, figure=figure)
    return Study(replace(resolved, title=title), inputs)


def _level(**values: Any) -> dict[str, Given]:
    return {name: Given((value,), PLACE.inside(name)) for name, value in values.items()}


def _possible(level: Level, flags: Level) -> Level | None:
    """Adapt one estimator of a table's default study to the user's command-line `flags`.

    `level` has the estimator's settings. Return the adapted ones, or None if the flags rule the
    estimator out. For example, a lasso rules out a kernel, and turns `ridge: loo` into `best`.
    """
    settings = {}
    for name, setting in SETTINGS.items():  # of a sweep, the value that departs from the default
        others = [value for value in values_in(level, name) if value != setting.default]
        settings[name] = others[0] if others else setting.default
    if "kernel" in level and "kernel" not in flags and obstacle_to_kernel(settings):
        return None
    if settings["ridge"] == LOO and "ridge" not in flags and obstacle_to_loo(settings):
        if settings["member"] or "kernel" in level.keys() - flags:
            return None
        level = {**level, **_level(ridge=BEST)}
        if "label" not in flags:
            level |= _level(label=described(level, {k for k in SETTINGS if KEYS[k].of_estimator}))
    return level


def _with_sizes(level: Level, table: TableData, flags: Level) -> list[Level]:
    """Return copies of an estimator's settings with `n` and `reps` filled in for the table.

    Each copy sweeps the training sizes that get the same number of replicates.
    """
    rows, d = table.x.array.shape
    sizes = level["n"].values if "n" in level else _sizes(table)
    if "kernel" in level and first_in(level, "kernel") != "linear":
        d = rows
        if not {"n", "kernel"} <= flags.keys():
            sizes = tuple(n for n in sizes if n <= MOST_KERNEL_ROWS)
    if rows * d * min(rows, d) > MOST_THEORY_OPERATIONS:
        level = {**_level(equivalent="none"), **level}
    by_reps = defaultdict(list)
    for n in sizes:
        by_reps[0 if "reps" in level else _reps(table, n)].append(n)
    place = level["n"].place if "n" in level else PLACE.inside("n")
    return [
        {**_level(reps=reps), **level, "n": Given(tuple(own), place)}
        for reps, own in by_reps.items()
    ]


def _sizes(table: TableData) -> tuple[int, ...]:
    """Return round training sizes n on a log scale, for a table's learning curve.

    The largest is nearly the whole table, or else the most rows that are quick to fit.
    """
    rows, d = table.x.array.shape
    largest = rows if table.test_x else math.floor(table.split.usual_share * rows)
    quick = max(MOST_FIT_OPERATIONS / d**2, math.sqrt(MOST_FIT_OPERATIONS / d))
    largest = max(min(largest, table.most_training_rows, math.floor(quick)), 1)
    least = min(max(10, min(largest / 30, 100)), largest / 2)
    inner = [max(int(float(f"{n:.2g}")), 1) for n in np.geomspace(least, largest, SIZES)[:-1]]
    if largest > MOST_KERNEL_ROWS:  # so that the kernel gets its largest size
        inner[np.abs(np.log(np.array(inner) / MOST_KERNEL_ROWS)).argmin()] = MOST_KERNEL_ROWS
    return tuple(sorted({*inner, largest}))


def _reps(table: TableData, n: int) -> int:
    """Return the number of replicates for fits to `n` rows of the table.

    Fits to many rows are slow and vary little, so they get few. Few test rows call for more.
    """
    tested = max(table.tested_rows(n), 1)
    tests = min(TESTS_PER_ROW * table.rows, MOST_TESTS)
    least = max(40 if n <= 300 else 20 if n <= 3000 else 10, tests / tested)
    return next((reps for reps in REPS if reps >= least), REPS[-1])


def _panels(table: TableData, flags: Level) -> list[PanelSpec]:
    """Return the panels of a table's default figure.

    A numeric target gets its squared error. A target of two classes gets its error rate, and
    beside that the log loss or the squared error of the scores.
    """
    if not table.has_labels:
        return [LearningPanel(y=("test_error",), ylabel="squared error on new rows")]
    rate = LearningPanel(y=("error_rate",), ylabel="error rate on new rows")
    if first_in(flags, "loss") == "logistic":
        return [rate, LearningPanel(y=("log_loss",), ylabel="log loss on new rows")]
    return [rate, LearningPanel(y=("test_error",), ylabel="squared error of a score for ±1")]


def _title(tables: tuple[Fields, ...]) -> str | None:
    if len(tables) > 1:
        return None
    file = tables[0].get("file")
    source = file.name if isinstance(file, Path) else tables[0].get("name")
    predicted = f"Predicting {tables[0].get('target', 'y')}"
    return (f"{predicted} in {source}" if source else predicted)[:200]


def _footer(table: TableData) -> str:
    tested = "the test table" if table.test_x else table.split.test_rows_in_words
    return f"Each point is the mean over fits to n of the {table.rows:,} rows, tested on {tested}."

"""Reading and preparing a table's X and y, as the settings `data` and `test_data` describe."""

from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bagrisk.core.arrays import Array, Frozen, Indices
from bagrisk.core.errors import InputError, excerpt
from bagrisk.populations.scaling import standardized, varying_columns, with_medians
from bagrisk.populations.splits import RANDOM_ROWS, ConsecutiveRows, Split, WholeGroups
from bagrisk.populations.table import TableData
from bagrisk.spec.tables import WHOLE_TABLE
from bagrisk.spec.values import Fields
from bagrisk.tables.encoding import Encoding
from bagrisk.tables.groups import Groups
from bagrisk.tables.in_memory import InMemoryTable
from bagrisk.tables.matching import KnownColumns, observed_target, read_matching
from bagrisk.tables.roles import ColumnFlags
from bagrisk.tables.sheets import Reading
from bagrisk.tables.training_data import TrainingData, how_to_read, read_training_data
from bagrisk.tables.trials import LINEAR, Trial
from bagrisk.tables.values import class_name


class RawTable(NamedTuple):
    """A table as it was read, before any rows are chosen or columns are scaled.

    Attributes
    ----------
    x, y : the features, with NaN for a missing number, and the target.
    test : the X and y of a separate table to test on, if there is one.
    source : what the reader found in the user's file, such as groups; None for a bundled table.
    """

    x: Array
    y: Array
    test: tuple[Array, Array] | None = None
    source: TrainingData | None = None


def options_of(data: Any) -> Mapping[str, Any]:
    """Return a value of the setting `data` as a mapping. A bare name becomes {"name": name}."""
    return data if isinstance(data, Fields) else {"name": data}


def read_table(
    options: Mapping[str, Any], test_data: Fields | None, trials: Sequence[Trial] = LINEAR
) -> RawTable:
    """Read the table that the `options` of `data` name, and any test table, as `fit` would.

    A categorical column becomes 0/1 columns, and a target of two classes becomes ±1. `trials` makes
    the quick fits that detect groups of related rows, which must be held out together.
    """
    if "name" in options:
        source = files("bagrisk.data") / f"{options['name']}.csv.gz"
        table = pd.read_csv(Path(str(source)))
        y, names = table.pop("y").to_numpy(float), list(table)
        known, x = KnownColumns("y", [], names, {}, {}), table.to_numpy(float)
        encoding = Encoding.learn(x, [], medians=False)
        return RawTable(x, y, _read_test(known, encoding, options, test_data))

    flags, reading = _how_to_read(options, options)
    with opened(options["file"]) as path:
        data, *others = read_training_data(path, flags, reading, trials)
    if others:
        raise InputError("give one target; a list of them in the spec is a sweep")
    rows = data.rows
    known = KnownColumns(
        data.target, data.target_classes, data.columns, data.categories, data.dates
    )
    encoding = Encoding.learn(rows.values, rows.class_counts, medians=False)
    y = 2 * rows.response - 1 if rows.has_classes else rows.response
    test = _read_test(known, encoding, options, test_data)
    return RawTable(encoding.features(rows.values), y, test, data)


def prepared(table: RawTable, options: Mapping[str, Any], seed: int) -> TableData:
    """Return a raw table made ready to fit, as the `options` of the setting `data` ask.

    The option `rows` picks a subset. Gaps are filled with medians, and by default the columns are
    standardised, both from all the kept rows. Unless `standardize` is `table`, each replicate then
    learns the medians and scales again from its own training rows.
    """
    kept, split = _kept_rows(table, options.get("rows"), seed)
    x, y = table.x[kept], table.y[kept]
    test_x = table.test[0] if table.test else x[:0]
    gaps = np.isnan(x), np.isnan(test_x)
    has_gaps = any(each.any() for each in gaps)
    if has_gaps:
        x, test_x = with_medians(x, test_x)
    varies = varying_columns(x)
    if not varies.any() or np.ptp(y) == 0:
        raise InputError(f"{'the target' if varies.any() else 'every feature'} is constant")

    standardize = options.get("standardize", True)
    if standardize:
        x, test_x = standardized(x[:, varies], test_x[:, varies])
        gaps = gaps[0][:, varies], gaps[1][:, varies]
    data = TableData(
        Frozen(x),
        Frozen(y),
        test_x=Frozen(test_x) if table.test else None,
        test_y=Frozen(table.test[1]) if table.test else None,
        split=split,
        learns_scales=standardize is True,
        most_tested=options.get("test_rows"),
    )
    if has_gaps and standardize != WHOLE_TABLE:
        return replace(data, gaps=Frozen(gaps[0]), test_gaps=data.test_x and Frozen(gaps[1]))
    return data


def _kept_rows(table: RawTable, count: int | None, seed: int) -> tuple[Indices, Split]:
    """Return the indices of `count` rows of a table, and the rule for holding out test rows.

    A `count` of None keeps every row. A time series keeps its latest rows, in order. Groups of
    related rows are kept whole, except that the last may be cut.
    """
    rng, rows = np.random.default_rng(seed), table.source.rows if table.source else None
    if rows is None or rows.is_by_rows:
        return np.sort(rng.permutation(len(table.y))[:count]), RANDOM_ROWS
    if rows.times is not None:
        kept = np.argsort(rows.times, kind="stable")[-(count or 0) :]
        return kept, ConsecutiveRows(Frozen(rows.times[kept]))
    turns = rng.permutation(rows.groups.count)[rows.groups.labels]
    kept = np.sort(np.argsort(turns, kind="stable")[:count])
    for_kernel = bool(table.source and table.source.held_out and table.source.held_out.for_kernel)
    return kept, WholeGroups(Frozen(Groups.of(rows.groups.labels[kept]).labels), for_kernel)


def opened(file: Path | InMemoryTable) -> Any:
    """Return a context manager that gives a path to a table, whether on disk or in memory."""
    return nullcontext(file) if isinstance(file, Path) else file.as_file()


def _how_to_read(
    options: Mapping[str, Any], source: Mapping[str, Any]
) -> tuple[ColumnFlags, Reading]:
    """Return which columns to take from a table's file, and the options for parsing the file.

    `options` is the mapping in the setting `data`. `source` is the mapping that names the file:
    `options` again for the training table, or the setting `test_data` for a test table.
    """
    decimal = options.get("decimal") if isinstance(source["file"], Path) else "."
    of_file = {"sheet": source.get("sheet"), "decimal": decimal}
    return how_to_read([options.get("target", "y")], {**options, **of_file})


def _read_test(
    known: KnownColumns, encoding: Encoding, options: Mapping[str, Any], source: Fields | None
) -> tuple[Array, Array] | None:
    if source is None:
        return None
    flags, reading = _how_to_read(options, source)
    missing, na = flags.missing, list(flags.na)
    with opened(source["file"]) as path:
        table, _, values, _ = read_matching(known, path, reading, na, missing)
        column, y = table.column(known.target), observed_target(known, table, na)
        if not known.target_classes:
            y = table.numbers([column], na, "correct it, or give --na")[:, 0]
        for row in np.flatnonzero(np.isnan(y)):
            cell = table.columns[column][row]
            if missing == "refuse" or class_name(cell, na) is not None:
                raise table.error(int(row), column, f"{excerpt(cell)} is no value of the target")
        kept = ~np.isnan(y) & ~(np.isnan(values).any(axis=1) & (missing == "drop"))
        if not kept.any():
            raise InputError(f"{path}: it has no complete row to test on")
    return encoding.features(values[kept]), 2 * y[kept] - 1 if known.target_classes else y[kept]

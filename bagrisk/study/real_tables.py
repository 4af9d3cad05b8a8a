"""From the settings `data` and `test_data` to a table's X and y."""

import shlex
from collections.abc import Mapping
from contextlib import nullcontext
from importlib.resources import files
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bagrisk.core.arrays import Array, Frozen, Indices
from bagrisk.core.errors import InputError, excerpt
from bagrisk.populations.table import TableData
from bagrisk.spec.values import Fields
from bagrisk.tables.encoding import Encoding
from bagrisk.tables.in_memory import InMemoryTable
from bagrisk.tables.matching import KnownColumns, observed_target, read_matching
from bagrisk.tables.roles import ColumnFlags
from bagrisk.tables.sheets import Reading
from bagrisk.tables.training_data import TrainingData, read_training_data
from bagrisk.tables.values import class_name

PREPARING_ONLY = {"rows", "standardize", "intercept"}


class RawTable(NamedTuple):
    """X and y as they were read; each row's group, if one of each is kept; and any test rows."""

    x: Array
    y: Array
    groups: Indices | None = None
    test: tuple[Array, Array] | None = None


def options_of(data: Any) -> Mapping[str, Any]:
    return data if isinstance(data, Fields) else {"name": data}


def read_table(options: Mapping[str, Any], test_data: Fields | None) -> RawTable:
    """By `fit`'s reader. A category becomes 0/1 columns, and a target of two classes ±1."""
    if "name" in options:
        source = files("bagrisk.data") / f"{options['name']}.csv.gz"
        table = pd.read_csv(Path(str(source)))
        y, names = table.pop("y").to_numpy(float), list(table)
        known, x = KnownColumns("y", [], names, {}, {}), table.to_numpy(float)
        return RawTable(x, y, None, _read_test(known, Encoding.learn(x, []), options, test_data))

    lists = {name: options.get(name, ()) for name in ("features", "drop", "categories", "keep")}
    given = {name: options[name] for name in ("groups", "missing", "positive") if name in options}
    flags = ColumnFlags([options["target"]], **lists, **given, na=_codes(options))
    with opened(options["file"]) as path:
        data, *others = read_training_data(path, flags, _reading(options, options))
    if others:
        raise InputError("give one target; a list of them in the spec is a sweep")
    _refuse_dependent_rows(data)
    rows = data.rows
    known = KnownColumns(
        data.target, data.target_classes, data.columns, data.categories, data.dates
    )
    test = _read_test(known, Encoding.learn(rows.values, rows.class_counts), options, test_data)
    y = 2 * rows.response - 1 if rows.has_classes else rows.response
    return RawTable(rows.features(), y, rows.groups.labels if data.held_out else None, test)


def prepared(table: RawTable, options: Mapping[str, Any], seed: int) -> TableData:
    """The `rows` that are asked for, one of each group, and standardised over those."""
    order = np.random.default_rng(seed).permutation(len(table.y))[: options.get("rows")]
    if table.groups is not None:
        order = order[np.unique(table.groups[order], return_index=True)[1]]
    x, y = table.x[np.sort(order)], table.y[np.sort(order)]
    varies = np.ptp(x, axis=0) > 4 * np.finfo(float).eps * np.abs(x).max(axis=0)
    if not varies.any() or np.ptp(y) == 0:
        raise InputError(f"{'the target' if varies.any() else 'every feature'} is constant")

    def scaled(rows: Array) -> Frozen:
        if not options.get("standardize", True):
            return Frozen(rows)
        return Frozen((rows[:, varies] - x[:, varies].mean(axis=0)) / x[:, varies].std(axis=0))

    test = (scaled(table.test[0]), Frozen(table.test[1])) if table.test else ()
    return TableData(scaled(x), Frozen(y), *test)


def opened(file: Path | InMemoryTable) -> Any:
    return nullcontext(file) if isinstance(file, Path) else file.as_file()


def _codes(options: Mapping[str, Any]) -> list[str]:
    return [code.strip() for text in options.get("na", ()) for code in text.split(",")]


def _reading(options: Mapping[str, Any], source: Mapping[str, Any]) -> Reading:
    decimal = options.get("decimal") if isinstance(source["file"], Path) else "."
    transpose, row_names = options.get("transpose", False), options.get("row_names", False)
    return Reading(source.get("sheet"), transpose, decimal, row_names)


def _refuse_dependent_rows(data: TrainingData) -> None:
    if data.held_out is None or (leak := data.held_out.leak) is None:
        return
    partition = data.held_out.partition
    remedy = "--groups COLUMN to keep one row of each group that a column names"
    if data.group_names:
        remedy = f"--groups {shlex.quote(partition.name)} to keep one row of each group"
    raise InputError(
        f"its rows belong together, by {' and '.join(partition.groups.sources)}: held out so, a "
        f"trial fit has the error {leak.held_out:.3g}, against {leak.by_rows:.3g} by rows. A curve "
        f"of rows drawn at random would be too optimistic. Give {remedy}; or --groups none, if new "
        "rows will be mixed in with these"
    )


def _read_test(
    known: KnownColumns, encoding: Encoding, options: Mapping[str, Any], source: Fields | None
) -> tuple[Array, Array] | None:
    if source is None:
        return None
    missing, na = options.get("missing", "refuse"), _codes(options)
    with opened(source["file"]) as path:
        table, _, values, _ = read_matching(known, path, _reading(options, source), na, missing)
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

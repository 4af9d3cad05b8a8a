"""The default training sizes of a learning curve, for a spec that gives a table but no `n`."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from bagrisk.core.errors import SettingError
from bagrisk.populations.table import TableData
from bagrisk.spec.document import Spec
from bagrisk.spec.levels import Given, Level, first_in, values_in
from bagrisk.spec.tables import is_table
from bagrisk.spec.values import Fields
from bagrisk.study.inputs import Inputs
from bagrisk.study.real_tables import options_of

SIZES, LEAST_SIZE = 14, 4
MOST_ROWS = 10_000  # more would take minutes, and hardly move a curve at these sizes


def with_default_sizes(spec: Spec, inputs: Inputs) -> Spec:
    """Return the spec with a default sweep of `n` for each case that has a table and no `n`.

    If every case needs such a sweep, a huge table is also cut down to `MOST_ROWS` rows.
    """

    def shortened(level: Level) -> Level:
        if "data" not in level:
            return level
        values = []
        for data in level["data"].values:
            is_huge = is_table(data) and _table(data, level, inputs).rows > 2 * MOST_ROWS
            values.append(with_default_option(data, "rows", MOST_ROWS) if is_huge else data)
        return {**level, "data": replace(level["data"], values=tuple(values))}

    if all(map(_needs_sizes, spec.levels)):
        if "data" in spec.flags:
            spec = replace(spec, flags=shortened(spec.flags))
        else:
            spec = replace(spec, top=shortened(spec.top), cases=list(map(shortened, spec.cases)))
    cases = list(spec.cases)
    for place, level in enumerate(spec.levels):
        if _needs_sizes(level):
            sizes, data = _sizes(smallest_table(level, inputs)), level["data"]
            cases[place] = {**cases[place], "n": Given(sizes, replace(data.place, key="n"))}
    return replace(spec, cases=cases)


def smallest_table(level: Level, inputs: Inputs) -> TableData:
    """Return the table with the fewest rows, among those that the setting `data` sweeps.

    `level` maps each setting to the values that one part of a spec gives it.
    """
    tables = [_table(data, level, inputs) for data in level["data"].values]
    return min(tables, key=lambda table: table.rows)


def with_default_option(data: Any, name: str, value: Any) -> Fields:
    """Return a value of the setting `data` with the option `name` set to `value`, if unset."""
    options = dict(options_of(data))
    options.setdefault(name, value)
    return Fields(tuple(options.items()))


def _needs_sizes(level: Level) -> bool:
    return "n" not in level and all(map(is_table, values_in(level, "data")))


def _table(data: Any, level: Level, inputs: Inputs) -> TableData:
    """Return the table that `data` names, read with the `test_data` and `seed` set in `level`.

    Any error in reading the table says where in the spec `data` was written.
    """
    try:
        return inputs.table(data, first_in(level, "test_data"), first_in(level, "seed"))
    except SettingError as error:
        raise level["data"].place.error(error.problem) from None


def _sizes(data: TableData) -> tuple[int, ...]:
    """Return training sizes n on a log scale, from well below d to most of the table's rows."""
    rows, d = data.x.array.shape
    largest = min(rows if data.test_x else math.floor(0.8 * rows), data.most_training_rows)
    least = min(max(LEAST_SIZE, min(d, largest) // 4), largest)
    return tuple(dict.fromkeys(round(n) for n in np.geomspace(least, largest, SIZES)))

"""The learning curve that a table gets where a spec gives no `n`."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from bagrisk.core.errors import SettingError
from bagrisk.populations.table import TableData
from bagrisk.spec.document import Spec
from bagrisk.spec.levels import Given, Level
from bagrisk.spec.tables import is_table
from bagrisk.spec.values import Fields
from bagrisk.study.inputs import Inputs

SIZES, LEAST_SIZE = 14, 4
MOST_ROWS = 10_000  # more would take minutes, and hardly move a curve at these sizes


def with_default_sizes(spec: Spec, inputs: Inputs) -> Spec:
    """The spec with sizes for each case that has a table and no `n`. A huge table is cut."""

    def table_of(data: Any, level: Level) -> TableData:
        test_data, seed = (
            level[k].values[0] if k in level else None for k in ("test_data", "seed")
        )
        try:
            return inputs.table(data, test_data, seed or 0)
        except SettingError as error:
            raise level["data"].place.error(error.problem) from None

    def needs_sizes(level: Level) -> bool:
        return "n" not in level and "data" in level and all(map(is_table, level["data"].values))

    def shortened(level: Level) -> Level:
        if "data" not in level:
            return level
        values = [
            _with_rows(data)
            if is_table(data) and table_of(data, level).rows > 2 * MOST_ROWS
            else data
            for data in level["data"].values
        ]
        return {**level, "data": replace(level["data"], values=tuple(values))}

    if all(map(needs_sizes, spec.levels)):
        if "data" in spec.flags:
            spec = replace(spec, flags=shortened(spec.flags))
        else:
            spec = replace(spec, top=shortened(spec.top), cases=list(map(shortened, spec.cases)))
    cases = list(spec.cases)
    for place, level in enumerate(spec.levels):
        if needs_sizes(level):
            least = min(
                (table_of(data, level) for data in level["data"].values),
                key=lambda table: table.rows,
            )
            sizes = Given(_sizes(least), replace(level["data"].place, key="n"))
            cases[place] = {**cases[place], "n": sizes}
    return replace(spec, cases=cases)


def _with_rows(data: Fields) -> Fields:
    return data if "rows" in data else Fields((*data.pairs, ("rows", MOST_ROWS)))


def _sizes(data: TableData) -> tuple[int, ...]:
    """Return sizes on a log scale, from well below d to most of the table."""
    rows, d = data.x.array.shape
    largest = min(rows if data.test_x else math.floor(0.8 * rows), data.most_training_rows)
    least = min(max(LEAST_SIZE, min(d, largest) // 4), largest)
    return tuple(dict.fromkeys(round(n) for n in np.geomspace(least, largest, SIZES)))

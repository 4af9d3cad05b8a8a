"""Building a spec from a Python call's arguments, where an array may stand in place of a file."""

import math
import os
from collections.abc import Mapping
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from bagrisk.core.arrays import Frozen
from bagrisk.core.errors import size_in_words
from bagrisk.core.user_code import Labels, UserCode
from bagrisk.files.documents import Entry, InPlaceOfFile, Place, from_python
from bagrisk.spec.document import Spec, read_spec
from bagrisk.spec.experiments import open_spec
from bagrisk.spec.settings import TAKE_FILES
from bagrisk.tables.in_memory import InMemoryTable
from bagrisk.tables.sheets import MOST_BYTES

TAKE_TABLES, TARGET = ("data", "test_data"), "y"
SpecSource = str | os.PathLike[str] | Mapping[str, object] | None


def python_spec(source: SpecSource | Entry, keywords: Mapping[str, object]) -> Spec:
    """Return the spec that a Python call describes: `source`, with the `keywords` applied to it.

    `source` is a YAML file, a bundled experiment's name or a mapping. A keyword that is a setting
    acts as its command-line flag does. Any other, such as `plot`, replaces the spec's own key.
    """
    labels, metrics = Labels(), dict[str, UserCode]()  # a panel or `judge` may name the metrics
    if isinstance(source, Entry):
        document = source
    elif isinstance(source, Mapping):
        document = from_python(_with_arrays(source), Place("the spec", code=metrics), labels)
    else:
        name = source if source is None or isinstance(source, str) else Path(source)
        _, document = open_spec(name, metrics, has_data="data" in keywords)
    given = from_python(_with_arrays(keywords), Place("", code=metrics), labels)
    flags = given.as_mapping("keywords")
    metrics |= _own_metrics(Entry([document, Entry(flags, Place(""))], Place("")))
    return read_spec(document, flags)


def _own_metrics(entry: Entry) -> dict[str, UserCode]:
    """Return, by name, the user's functions that are given for `metrics` anywhere in a spec."""
    if isinstance(entry.value, dict):
        own = entry.value["metrics"].as_list() if "metrics" in entry.value else []
        found = {name: code for item in own for name, code in item.place.code.items()}
        return found | _own_metrics(Entry(list(entry.value.values()), entry.place))
    items = entry.value if isinstance(entry.value, list) else []
    return {name: code for item in items for name, code in _own_metrics(item).items()}


def _with_arrays(value: object, key: str = "") -> object:
    """Return a spec or keywords from Python, with arrays and DataFrames wrapped to act as files.

    `value` is searched recursively. `key` is the spec's key that holds it, and decides whether a
    file is allowed there.
    """
    if isinstance(value, Mapping):
        inside = {"file": "table"} if key in (*TAKE_TABLES, "points") else {}
        return {
            name: _with_arrays(item, inside.get(name, str(name))) for name, item in value.items()
        }
    if key in ("table", *TAKE_TABLES) and isinstance(value, pd.DataFrame):
        return InPlaceOfFile(InMemoryTable(value))
    match value:
        case tuple((x, y)) if key in TAKE_TABLES and np.ndim(x) == 2:
            pair = {"file": InPlaceOfFile(InMemoryTable(joined_table(x, y, Place("", key=key))))}
            return pair | ({"target": TARGET} if key == "data" else {})
    if (key == "file" or key in TAKE_FILES) and _is_array(value):
        try:
            array = InPlaceOfFile(Frozen(value))  # type: ignore[arg-type]
        except (TypeError, ValueError) as error:
            raise Place("", key=key).error(f"this is not an array of numbers: {error}") from None
        return array if key == "file" else {"file": array}
    if isinstance(value, list | tuple):
        return [_with_arrays(item, key) for item in value]
    return value


def joined_table(x: Any, y: Any, place: Place) -> pd.DataFrame:
    table = pd.DataFrame(_dense(x, place))
    if np.shape(y) != (len(table),):
        raise place.error(
            f"X has {len(table):,} rows, and y has the shape {np.shape(y)}; give one y for each"
        )
    if TARGET in table:
        raise place.error(
            f"X has a column named {TARGET}; give the whole table and its target instead"
        )
    table = table if isinstance(x, pd.DataFrame) else table.add_prefix("x")
    # A Series keeps its dtype, but not its index: the rows are paired by position.
    return table.assign(**{TARGET: pd.Series(y).array})


def _dense(x: Any, place: Place) -> Any:
    """Return a SciPy sparse matrix as an array, and any other X as it is."""
    if not issparse(x):
        return x
    if (size := 8 * math.prod(x.shape)) > MOST_BYTES:
        raise place.error(
            f"a sparse X is made dense, and this would take {size_in_words(size)}; "
            "give fewer rows or columns"
        )
    return x.toarray()


def _is_array(value: object) -> bool:
    """Return whether a value is one array of numbers. A list of NumPy arrays is a sweep instead."""
    if isinstance(value, list | tuple) and value:
        first = value[0]
        return isinstance(first, Real) or (isinstance(first, list | tuple) and _is_array(first))
    return hasattr(value, "__array__") and np.asarray(value).dtype.kind in "biuf"

"""`model.json`, and predicting from it."""

import json
import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bagrisk.errors import InputError, excerpt
from bagrisk.files.sheets import MOST_BYTES
from bagrisk.files.tables import NamedTable
from bagrisk.files.text import check_readable, read_text

FORMAT, FORMAT_VERSION = "bagrisk model", 1


@dataclass(frozen=True)
class Model:
    """prediction = `intercept` + Σ coefficient · column, in the table's own units."""

    target: str
    intercept: float
    coefficients: dict[str, float]
    identifiers: list[str]
    chosen: dict[str, Any]  # how it was fitted; a record only

    def to_bytes(self) -> bytes:
        content = {"format": FORMAT, "format_version": FORMAT_VERSION, **vars(self)}
        return (json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False) + "\n").encode()

    def table(self) -> pd.DataFrame:
        terms = [("(intercept)", self.intercept), *self.coefficients.items()]
        return pd.DataFrame(terms, columns=["term", "coefficient"])

    def predict(self, path: Path) -> pd.DataFrame:
        """The table's identifying columns, then `prediction`."""
        table = NamedTable(path, self.coefficients)
        columns = self._columns_in(table)
        named = {table.find(name) for name in self.identifiers}
        unused = {*range(len(table.names))} - {*columns, table.find(self.target)}
        carried = sorted(unused & {*table.unnamed, *table.text_columns(), *named})
        texts = [(table.names[j] or "row", table.texts(j)) for j in carried if any(table.texts(j))]
        predictions = (
            table.numbers(columns) @ np.array([*self.coefficients.values()]) + self.intercept
        )
        result = pd.DataFrame({"prediction": predictions})
        for position, (name, cells) in enumerate(texts):
            while name in result:
                name += "_"
            result.insert(position, name, cells)
        return result

    def _columns_in(self, table: NamedTable) -> list[int]:
        columns, missing = [], []
        for name in self.coefficients:
            column = table.find(name)
            # Where the model has both x and X, one column cannot stand for the two.
            if column is None or (
                table.names[column] != name and table.names[column] in self.coefficients
            ):
                missing.append(name)
            else:
                columns.append(column)
        if missing:
            shown = ", ".join(map(excerpt, missing[:20])) + (", ..." if len(missing) > 20 else "")
            raise InputError(
                f"{table.path}: it lacks {len(missing):,} of the model's columns: {shown}"
            )
        return columns


def read_model(path: Path) -> Model:
    check_readable(path, MOST_BYTES)
    text = read_text(path)
    try:
        content = json.loads(text, parse_int=float)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{path}: this is not JSON ({error}); give a model.json from fit"
        ) from None
    match content:
        case {"format_version": float(version)} if version > FORMAT_VERSION:
            raise InputError(f"{path}: its format version, {version:g}, needs a newer bagrisk")
        case {
            "format": "bagrisk model",
            "format_version": 1,
            "target": str(target),
            "intercept": intercept,
            "coefficients": dict(coefficients),
            "identifiers": list(identifiers),
            "chosen": dict(chosen),
        } if coefficients and all(map(_is_number, [intercept, *coefficients.values()])):
            return Model(target, intercept, coefficients, list(map(str, identifiers)), chosen)
    raise InputError(f"{path}: this is not a whole model; give a model.json from bagrisk fit")


def _is_number(value: object) -> bool:
    return isinstance(value, float) and math.isfinite(value)

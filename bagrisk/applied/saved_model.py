"""A fitted model, and `model.json`, which holds it."""

import json
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bagrisk.applied.encoding import Encoding
from bagrisk.applied.extent import Extent
from bagrisk.errors import InputError
from bagrisk.files.sheets import MOST_BYTES
from bagrisk.files.text import check_readable, read_text
from bagrisk.model.arrays import Array

FORMAT, FORMAT_VERSION = "bagrisk model", 2
MISSING_RULES = ("refuse", "drop", "median")
EXTENT_ARRAYS = ("mean", "scale", "low", "high")


@dataclass(frozen=True)
class Model:
    """prediction = `intercept` + Σ coefficient · column + the coefficient of each row's class.

    All are in the table's own units. Format version 1 has only the first five fields.
    """

    target: str
    intercept: float
    coefficients: dict[str, float]
    identifiers: list[str]
    chosen: dict[str, Any]  # how it was fitted; a record only
    # By column and then by class, its `coefficient` and its `share` of the training rows.
    categories: dict[str, dict[str, dict[str, float]]] = field(default_factory=dict)
    target_classes: list[str] = field(default_factory=list)
    missing: str = "refuse"
    na: list[str] = field(default_factory=list)
    medians: list[float] | None = None  # in the order of `coefficients`
    interval_radius: float | None = None
    extent: Extent | None = None

    def to_bytes(self) -> bytes:
        content = {"format": FORMAT, "format_version": FORMAT_VERSION, **vars(self)}
        if self.extent is not None:
            content["extent"] = {k: np.array(v).tolist() for k, v in vars(self.extent).items()}
        return (json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False) + "\n").encode()

    def table(self) -> pd.DataFrame:
        terms = [("(intercept)", self.intercept), *self.coefficients.items()]
        for column, classes in self.categories.items():
            terms += [(f"{column}={name}", one["coefficient"]) for name, one in classes.items()]
        return pd.DataFrame(terms, columns=["term", "coefficient"])

    def predict(self, values: Array) -> Array:
        """For columns as `Encoding` takes them, in the model's order."""
        coefficients = self.table()["coefficient"].to_numpy()
        return self.intercept + self.encoding().features(values) @ coefficients[1:]

    def encoding(self) -> Encoding:
        medians = self.medians or [math.nan] * len(self.coefficients)
        shares = [
            [one["share"] for one in classes.values()] for classes in self.categories.values()
        ]
        return Encoding(np.array(medians), list(map(np.array, shares)))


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
        case {"format": "bagrisk model", "format_version": 1 | 2, **fields}:
            try:
                return _checked_model(fields)
            except (TypeError, ValueError, KeyError, AttributeError):
                pass
    raise InputError(f"{path}: this is not a whole model; give a model.json from bagrisk fit")


def _checked_model(fields: dict[Any, Any]) -> Model:
    """Raises one of Python's own errors if a field is absent, or of the wrong type or size."""
    known = {name: value for name, value in fields.items() if name in Model.__dataclass_fields__}
    numbers, lists = [], []
    if (extent := known.get("extent")) is not None:
        lists = [extent[name] for name in EXTENT_ARRAYS]
        numbers.append(extent["farthest"])
        mean, scale, low, high = map(np.array, lists)
        known["extent"] = Extent(mean, scale, low, high, extent["farthest"])
    model = Model(**known)
    lists += [] if model.medians is None else [model.medians]
    numbers += [model.intercept, model.interval_radius or 0.0, *model.coefficients.values()]
    numbers += [number for values in lists for number in values]
    for classes in model.categories.values():
        numbers += [one[key] for one in classes.values() for key in ("coefficient", "share")]
    texts = [model.target, *model.identifiers, *model.target_classes, *model.na]
    is_whole = (
        all(isinstance(number, float) and math.isfinite(number) for number in numbers)
        and all(isinstance(text, str) for text in texts)
        and all(len(values) == len(model.coefficients) for values in lists)
        and model.missing in MISSING_RULES
        and bool(model.coefficients or model.categories)
    )
    if not is_whole:
        raise ValueError
    return model

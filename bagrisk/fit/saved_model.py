"""A fitted linear model, and reading and writing it as `model.json`."""

import json
import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bagrisk.core.arrays import Array
from bagrisk.core.errors import InputError
from bagrisk.files.text import check_readable, read_text
from bagrisk.fit.calibration import Calibration
from bagrisk.fit.extent import Extent
from bagrisk.fit.intervals import DEFAULT_LEVEL, Intervals
from bagrisk.tables.dates import FORMATS
from bagrisk.tables.encoding import Encoding
from bagrisk.tables.sheets import MOST_BYTES

FORMAT, FORMAT_VERSION = "bagrisk model", 4
MISSING_RULES = ("refuse", "drop", "median")
EXTENT_ARRAYS = ("mean", "scale", "low", "high")


@dataclass(frozen=True)
class Model:
    """A fitted linear model of a user's table, as `model.json` holds it.

        prediction = `intercept` + Σ coefficient · column + the coefficient of each row's class

    All coefficients are in the table's own units. For a target of two classes the sum is a score,
    which `calibration` turns into a probability. Version 1 of the file's format has only the first
    five fields, version 2 those up to `extent`, and version 3 those up to `intervals`.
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
    interval_radius: float | None = None  # of version 2's intervals, all of one width
    extent: Extent | None = None
    dates: dict[str, str] = field(default_factory=dict)  # columns in days, with their formats
    calibration: Calibration | None = None
    intervals: Intervals | None = None
    floor: float | None = None  # below which no interval reaches
    # By column, each class's feature where the class is missing. By default that is its share.
    fills: dict[str, list[float]] = field(default_factory=dict)

    def to_bytes(self) -> bytes:
        content = {"format": FORMAT, "format_version": FORMAT_VERSION, **vars(self)}
        for name in ("extent", "calibration", "intervals"):
            if (part := getattr(self, name)) is not None:
                content[name] = {key: np.array(value).tolist() for key, value in vars(part).items()}
        return (json.dumps(content, indent=1, ensure_ascii=False, allow_nan=False) + "\n").encode()

    def table(self) -> pd.DataFrame:
        terms = [("(intercept)", self.intercept), *self.coefficients.items()]
        for column, classes in self.categories.items():
            terms += [(f"{column}={name}", entry["coefficient"]) for name, entry in classes.items()]
        return pd.DataFrame(terms, columns=["term", "coefficient"])

    def predict(self, values: Array) -> Array:
        """Return the prediction for each row of `values`, which is a probability for two classes.

        `values` has the model's numeric columns and then its categories' class codes, in the
        model's order, with NaN for a missing cell.
        """
        coefficients = self.table()["coefficient"].to_numpy()
        scores = self.intercept + self.encoding().features(values) @ coefficients[1:]
        return self.calibration(scores) if self.calibration else scores

    def radii(self, predictions: Array, level: float | None = None) -> Array:
        """Return the half-width of each prediction's interval, or NaN where there is no interval.

        `level` is the coverage, which by default is the one that the model was fitted with.
        """
        if self.intervals is not None:
            return self.intervals.radii(predictions, level)
        if self.interval_radius is not None and level not in (None, DEFAULT_LEVEL):
            raise InputError("--level: this model keeps only its 90% intervals; fit it again")
        radius = math.nan if self.interval_radius is None else self.interval_radius
        return np.full(len(predictions), radius)

    def bounds(self, predictions: Array, level: float | None = None) -> tuple[Array, Array]:
        """Return the lower and upper ends of each prediction's interval, or NaN if it has none."""
        radii, floor = (
            self.radii(predictions, level),
            -math.inf if self.floor is None else self.floor,
        )
        return np.maximum(predictions - radii, floor), np.maximum(predictions + radii, floor)

    def encoding(self) -> Encoding:
        medians = self.medians or [math.nan] * len(self.coefficients)
        shares = [
            [entry["share"] for entry in classes.values()] for classes in self.categories.values()
        ]
        fills = map(self.fills.get, self.categories, shares)
        return Encoding(np.array(medians), list(map(np.array, shares)), list(map(np.array, fills)))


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
        case {"format": "bagrisk model", "format_version": 1 | 2 | 3 | 4, **fields}:
            try:
                return _checked_model(fields)
            except (TypeError, ValueError, LookupError, AttributeError):
                pass
    raise InputError(f"{path}: this is not a whole model; give a model.json from bagrisk fit")


def _checked_model(fields: dict[Any, Any]) -> Model:
    """Return the `Model` with the `fields` that were read from a `model.json`.

    A field that is absent, or of the wrong type or size, raises a built-in error such as
    `TypeError`, which `read_model` turns into a message.
    """
    known = {name: value for name, value in fields.items() if name in Model.__dataclass_fields__}
    numbers, lists = [], []
    if (extent := known.get("extent")) is not None:
        lists = [extent[name] for name in EXTENT_ARRAYS]
        numbers.append(extent["farthest"])
        mean, scale, low, high = map(np.array, lists)
        known["extent"] = Extent(mean, scale, low, high, extent["farthest"])
    if known.get("calibration") is not None:
        known["calibration"] = Calibration(**known["calibration"])
        numbers += vars(known["calibration"]).values()
    if known.get("intervals") is not None:
        known["intervals"] = intervals = Intervals(**known["intervals"])
        numbers += [intervals.level, intervals.units, *intervals.scores, intervals.scores[0]]
        numbers += [x for pair in zip(intervals.knots, intervals.scales, strict=True) for x in pair]
    model = Model(**known)
    lists += [] if model.medians is None else [model.medians]
    numbers += [model.intercept, model.interval_radius or 0.0, *model.coefficients.values()]
    numbers += [number for values in [*lists, *model.fills.values()] for number in values]
    numbers += [] if model.floor is None else [model.floor]
    for classes in model.categories.values():
        numbers += [entry[key] for entry in classes.values() for key in ("coefficient", "share")]
    texts = [model.target, *model.identifiers, *model.target_classes, *model.na]
    is_whole = (
        all(isinstance(number, float) and math.isfinite(number) for number in numbers)
        and all(isinstance(text, str) for text in texts)
        and all(len(values) == len(model.coefficients) for values in lists)
        and all(name in model.coefficients and model.dates[name] in FORMATS for name in model.dates)
        and all(len(fill) == len(model.categories[name]) for name, fill in model.fills.items())
        and (model.calibration is None or len(model.target_classes) == 2)
        and (
            model.intervals is None
            or (0 < model.intervals.level < 1 and model.intervals.knots != [])
        )
        and model.missing in MISSING_RULES
        and bool(model.coefficients or model.categories)
    )
    if not is_whole:
        raise ValueError
    return model

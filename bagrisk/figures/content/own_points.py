"""A user's own measurements, to draw beside ours."""

from pathlib import Path

import pandas as pd

from bagrisk.core.errors import SettingError
from bagrisk.spec.panels import LinePanel
from bagrisk.spec.values import Fields
from bagrisk.study.inputs import Inputs


def read_points(
    source: Fields, spec: LinePanel, xscale: str, inputs: Inputs
) -> tuple[str, pd.DataFrame]:
    """Their label, and a table of them with the columns of a simulation's points."""
    place, file = spec.place.inside("points"), source["file"]
    try:
        x, y = inputs.columns(file, (source["x"], source["y"])).T
    except SettingError as error:
        raise place.error(error.problem) from None
    for name, values, scale in (("x", x, xscale), ("y", y, spec.yscale)):
        if scale == "log" and values.min() <= 0:
            raise place.error(f"a log axis cannot show {values.min():g}; give {name}scale: linear")
    label = source.get("label") or (file.name if isinstance(file, Path) else source["y"])
    return label, pd.DataFrame({"x": x, "value": y, "se": float("nan"), "near_threshold": False})

"""The resolved spec that `run.json` stores, which is itself a spec that gives the same results."""

import math
from pathlib import Path
from typing import Any

from bagrisk.core.user_code import UserCode
from bagrisk.spec.cases import idle_keys
from bagrisk.spec.document import Spec
from bagrisk.spec.levels import Level, values_in
from bagrisk.spec.panels import PanelSpec
from bagrisk.spec.settings import KEYS
from bagrisk.spec.values import Fields, Math


def resolved_spec(spec: Spec) -> dict[str, Any]:
    """Return the spec as JSON-ready data in which nothing is left implicit.

    Flags are applied, ranges are written out, and every case lists all the settings that it uses.
    """
    return _plain(
        {
            "title": spec.title,
            "description": spec.description,
            **{name: value for name, value in spec.run_options.items() if value is not None},
            "cases": [_case(level) for level in spec.levels],
            "plot": [_panel(panel) for panel in spec.panels],
            **({"figure": spec.figure.given()} if spec.figure.given() else {}),
        }
    )


def _case(level: Level) -> dict[str, Any]:
    case = {}
    idle = idle_keys(level)
    for name in (name for name in KEYS if name not in idle):
        values = values_in(level, name)
        if values != (None,):
            case[name] = values[0] if len(values) == 1 else values
    return case


def _panel(panel: PanelSpec) -> dict[str, Any]:
    return {"kind": panel.kind} | panel.given()


def _plain(value: Any) -> Any:
    """Return a value converted to JSON's types. Infinity, which JSON lacks, becomes "inf"."""
    if isinstance(value, dict | Fields):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Math):
        return {"math": str(value)}
    if isinstance(value, UserCode):
        return value.label
    if isinstance(value, Path):
        return value.as_posix()
    return "inf" if value == math.inf else value

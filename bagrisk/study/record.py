"""The resolved spec, as `run.json` keeps it. It is itself a spec that gives the same results."""

import math
from pathlib import Path
from typing import Any

from bagrisk.study.blocks import Block
from bagrisk.study.cases import idle_keys
from bagrisk.study.panels import KEYS_BY_KIND, PanelSpec
from bagrisk.study.settings import KEYS
from bagrisk.study.spec import Spec
from bagrisk.study.values import Fields


def resolved_spec(spec: Spec) -> dict[str, Any]:
    """Flags are applied, ranges are written out, and every case has all the settings it uses."""
    return _plain(
        {
            "title": spec.title,
            "description": spec.description,
            **spec.run_options,
            "cases": [_case(block) for block in spec.blocks],
            "plot": [_panel(panel) for panel in spec.panels],
        }
    )


def _case(block: Block) -> dict[str, Any]:
    case = {}
    idle = idle_keys(block)
    for name in (name for name in KEYS if name not in idle):
        values = block[name].values if name in block else (None,)
        values = tuple(KEYS[name].default if value is None else value for value in values)
        if values != (None,):
            case[name] = values[0] if len(values) == 1 else values
    return case


def _panel(panel: PanelSpec) -> dict[str, Any]:
    values = {k: getattr(panel, k) for k in ("kind", "title", "where", *KEYS_BY_KIND[panel.kind])}
    return {name: value for name, value in values.items() if value} | (
        {"y": panel.y[0]} if panel.kind == "heatmap" else {}
    )


def _plain(value: Any) -> Any:
    """In JSON's types, which have no infinity."""
    if isinstance(value, dict | Fields):
        return {name: _plain(item) for name, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Path):
        return value.as_posix()
    return "inf" if value == math.inf else value

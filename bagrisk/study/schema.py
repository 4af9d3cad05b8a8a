"""The JSON Schema of a spec, which lets an editor complete and check one."""

from bagrisk.study.kinds import Kind, Schema, mapping_schema, without_null
from bagrisk.study.panels import (
    KEYS_BY_KIND,
    METRIC,
    PLAIN_KEYS,
    REQUIRED_BY_KIND,
    SELECTORS,
    THEORY,
    VARIABLE,
)
from bagrisk.study.settings import FLAGS, KEYS, SETTINGS
from bagrisk.study.spec import TEXTS


def spec_schema() -> Schema:
    definitions = {
        name: _value_schema(name, setting.kind) | {"description": setting.meaning}
        for name, setting in FLAGS.items()
    }
    definitions["cases"] = _one_or_more(mapping_schema({name: _link(name) for name in KEYS}), 1)
    definitions["plot"] = _one_or_more({"anyOf": list(map(_panel_schema, KEYS_BY_KIND))}, 0)
    keys = {name: _link(name) for name in definitions}
    texts = {name: _or_null(kind.schema()) for name, kind in TEXTS.items()}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "bagrisk spec",
        **mapping_schema(texts | keys | {"quick": _or_null(mapping_schema(keys))}),
        "definitions": definitions,
    }


def _value_schema(name: str, kind: Kind) -> Schema:
    if name == "judge":
        return _or_null(without_null(kind.sweep_schema()))
    return kind.sweep_schema() if name in SETTINGS else _or_null(kind.schema())


def _panel_schema(kind: str) -> Schema:
    changes = {k: _or_null(setting.kind.schema()) for k, setting in SETTINGS.items() if k != "reps"}
    every = {name: value.schema() for name, value in PLAIN_KEYS.items()} | {
        "kind": {"const": kind},
        "y": VARIABLE.schema() if kind == "heatmap" else without_null(METRIC.sweep_schema()),
        "where": mapping_schema({k: value.sweep_schema() for k, value in SELECTORS.items()}),
        "relative_to": {"anyOf": [{"const": THEORY}, mapping_schema(changes)]},
    }
    names = ("kind", "title", "where", *KEYS_BY_KIND[kind])
    required = [] if kind == "line" else ["kind", *REQUIRED_BY_KIND.get(kind, ())]
    return mapping_schema({name: every[name] for name in names}) | {"required": required}


def _link(name: str) -> Schema:
    return {"$ref": f"#/definitions/{name}"}


def _or_null(schema: Schema) -> Schema:
    return {"anyOf": [schema, {"type": "null"}]}


def _one_or_more(one: Schema, least: int) -> Schema:
    return _or_null({"anyOf": [one, {"type": "array", "items": one, "minItems": least}]})

"""The JSON Schema of a spec, which lets an editor complete and check one."""

from bagrisk.study.kinds import Kind, Schema, mapping_schema
from bagrisk.study.panels import METRIC, PLAIN_KEYS, SELECTORS, THEORY, VARIABLE
from bagrisk.study.settings import KEYS, SETTINGS
from bagrisk.study.spec import TEXTS


def spec_schema() -> Schema:
    keys = {name: {"$ref": f"#/definitions/{name}"} for name in KEYS}
    definitions = {
        name: _value_schema(name, setting.kind) | {"description": setting.meaning}
        for name, setting in KEYS.items()
    }
    panel = {name: kind.schema() for name, kind in PLAIN_KEYS.items()} | {
        "y": {"anyOf": [METRIC.sweep_schema(), VARIABLE.schema()]},
        "where": mapping_schema({name: kind.sweep_schema() for name, kind in SELECTORS.items()}),
        "relative_to": {"anyOf": [{"const": THEORY}, mapping_schema(keys)]},
    }
    definitions |= {"cases": _one_or_more(keys), "plot": _one_or_more(panel)}
    lists = {name: {"$ref": f"#/definitions/{name}"} for name in ("cases", "plot")}
    texts = {name: kind.schema() for name, kind in TEXTS.items()}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "bagrisk spec",
        **mapping_schema(texts | keys | lists | {"quick": mapping_schema(keys | lists)}),
        "definitions": definitions,
    }


def _value_schema(name: str, kind: Kind) -> Schema:
    if name in SETTINGS or name == "judge":
        return kind.sweep_schema()
    return {"anyOf": [kind.schema(), {"type": "null"}]}


def _one_or_more(properties: dict[str, Schema]) -> Schema:
    one = mapping_schema(properties)
    return {"anyOf": [one, {"type": "array", "items": one}]}

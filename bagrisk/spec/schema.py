"""The JSON Schema of a spec, which lets an editor complete and check one."""

from bagrisk.spec.document import TEXTS
from bagrisk.spec.figure import FigureSpec
from bagrisk.spec.kinds import Schema, mapping_schema, or_null
from bagrisk.spec.panels import PANELS, panel_schema
from bagrisk.spec.settings import FLAGS, KEYS, SETTINGS


def spec_schema() -> Schema:
    definitions = {}
    for name, setting in FLAGS.items():
        kind = setting.kind
        values = kind.sweep_schema() if name in SETTINGS else or_null(kind.schema())
        definitions[name] = values | {"description": setting.meaning}
    definitions["cases"] = _one_or_more(mapping_schema({name: _link(name) for name in KEYS}), 1)
    definitions["plot"] = _one_or_more({"anyOf": list(map(panel_schema, PANELS.values()))}, 0)
    keys = {name: _link(name) for name in definitions}
    texts = {name: or_null(kind.schema()) for name, kind in TEXTS.items()}
    figure = {"figure": or_null(mapping_schema(FigureSpec.properties()))}
    return {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "bagrisk spec",
        **mapping_schema(texts | keys | figure | {"quick": or_null(mapping_schema(keys))}),
        "definitions": definitions,
    }


def _link(name: str) -> Schema:
    return {"$ref": f"#/definitions/{name}"}


def _one_or_more(single: Schema, least: int) -> Schema:
    return or_null({"anyOf": [single, {"type": "array", "items": single, "minItems": least}]})

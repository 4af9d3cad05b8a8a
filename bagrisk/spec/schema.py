"""The JSON Schema of a spec, which lets an editor complete and check one."""

from bagrisk.spec.document import TEXTS
from bagrisk.spec.figure import FigureSpec
from bagrisk.spec.kinds import Schema, mapping_schema, one_or_more, or_null
from bagrisk.spec.panels import PANELS, panel_schema
from bagrisk.spec.settings import FLAGS, KEYS, SETTINGS


def spec_schema() -> Schema:
    definitions = {}
    for name, setting in FLAGS.items():
        kind = setting.kind
        values = kind.sweep_schema() if name in SETTINGS else or_null(kind.schema())
        definitions[name] = values | {"description": setting.meaning}
    case = mapping_schema({name: _link(name) for name in KEYS})
    panel = {"anyOf": list(map(panel_schema, PANELS.values()))}
    definitions["cases"] = or_null(one_or_more(case))
    definitions["plot"] = or_null(one_or_more(panel, least=0))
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

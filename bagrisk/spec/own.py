"""The kinds of value for names that a user invents: their `params`, and their own metrics."""

import math
import re
from typing import TYPE_CHECKING, Any

from bagrisk.spec.kinds import LARGEST, Form, Kind, Number, OneOf, Schema, without_null
from bagrisk.spec.values import Fields, WithPoint

if TYPE_CHECKING:
    from bagrisk.files.documents import Entry

PARAM = "params."  # before a parameter's name, in tables and panels
EXAMPLE = "{t: [0.1, 1, 10]}"


class Param(Number):
    """The kind of value of one number in a user's `params`, which stays an int if written as one.

    Many estimators refuse a float such as `max_depth=2.0`. In a sweep that has a fraction, all
    values become floats: the 1 of `max_features: [0.33, 1]` means all columns, not one column.
    """

    def read(self, entry: "Entry") -> Any:
        value = super().read(entry)
        return int(value) if _is_whole(entry) else value

    def expand(self, entry: "Entry") -> list[Any]:
        values = super().expand(entry)
        if not isinstance(entry.value, dict):
            return values
        has_whole_ends = _is_whole(entry.value["from"]) and _is_whole(entry.value["to"])
        is_whole = has_whole_ends and all(float(value).is_integer() for value in values)
        return list(map(int, values)) if is_whole else values

    def sweep(self, entry: "Entry") -> list[Any]:
        values = super().sweep(entry)
        if None in values:  # which the mapping refuses
            return values
        if any(math.isfinite(value) and value % 1 for value in values):
            return list(map(float, values))
        written = [value for item in entry.as_list() for value in self.expand(item)]
        return list({repr(value): value for value in written}.values())  # keeps 1 and 1.0


PARAM_VALUE = Param(-LARGEST, words=("inf",))


class Params(Kind):
    """The kind of value of `params`: a mapping of any names to numbers, which may be swept."""

    def read(self, entry: "Entry") -> Fields:
        return self._form(entry).read(entry)

    def expand(self, entry: "Entry") -> list[Any]:
        return [fields or None for fields in self._form(entry).expand(entry)]

    def sweep(self, entry: "Entry") -> list[Any]:
        super().sweep(entry)  # for its checks
        written = [
            fields
            for item in entry.as_list()
            for fields in ([None] if item.value is None else self.expand(item))
        ]
        pairs = (pair for fields in written if fields for pair in fields.pairs)
        integers = {(name, value) for name, value in pairs if isinstance(value, int)}
        return list(dict.fromkeys(fields and _apart_from(integers, fields) for fields in written))

    def allowed(self) -> str:
        return EXAMPLE

    def schema(self) -> Schema:
        return {"type": "object", "additionalProperties": without_null(PARAM_VALUE.sweep_schema())}

    def _form(self, entry: "Entry") -> Form:
        names = entry.as_mapping(EXAMPLE)
        for name, item in names.items():
            if not name.isidentifier():
                raise item.place.error("this cannot be the name of an argument")
        return Form({}, dict.fromkeys(sorted(names), PARAM_VALUE), EXAMPLE)


class Variable(OneOf):
    """The kind of value that names a variable to plot: a setting, or a user's `params.t`."""

    def read(self, entry: "Entry") -> Any:
        return entry.text if is_param(entry.text) else super().read(entry)

    def schema(self) -> Schema:
        return {"anyOf": [super().schema(), {"type": "string", "pattern": r"^params\.\w+$"}]}


class MetricName(OneOf):
    """The kind of value that names a metric, either a built-in one or a user's own."""

    def read(self, entry: "Entry") -> Any:
        is_own = entry.text in entry.place.code and entry.text not in self.names()
        return entry.text if is_own else super().read(entry)


def is_param(name: str) -> bool:
    """Return whether `name` refers to one of the user's `params`, as `params.t` does."""
    return name.startswith(PARAM) and name.removeprefix(PARAM).isidentifier()


def _apart_from(integers: set[tuple[str, int]], fields: Fields) -> Fields:
    """Return one value of the setting `params`, marked so that a sweep keeps 1.0 apart from 1.

    `fields` maps the user's parameters to numbers. `integers` has the (name, value) pair of every
    integer in the sweep. A float that equals one of them is replaced by a `WithPoint`, a float that
    never equals an int.
    """
    pairs = []
    for name, value in fields.pairs:
        is_twin = isinstance(value, float) and (name, value) in integers
        pairs.append((name, WithPoint(value) if is_twin else value))
    return Fields(tuple(pairs))


def _is_whole(entry: "Entry") -> bool:
    return bool(re.fullmatch(r"[+−-]?\d{1,15}", entry.text.strip()))

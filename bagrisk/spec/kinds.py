"""The kinds of value that a spec's keys take, such as numbers, texts and mappings.

Each kind reads and checks an entry, describes in words what it allows, and gives a JSON Schema.
"""

import math
import re
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bagrisk.core.errors import suggestion
from bagrisk.spec.synonyms import our_name
from bagrisk.spec.values import Fields

if TYPE_CHECKING:
    from bagrisk.files.documents import Entry

MOST_CASES = 100_000
# Squares and products of numbers in this range stay far inside floating point.
SMALLEST, LARGEST = 1e-30, 1e30
NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?")
TRUTHS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
FROM_PLUGIN = "a name from the file that --plugin gives"
Schema = dict[str, Any]


class Kind(ABC):
    """The base class for a kind of value that a key of a spec takes, such as a number or a text.

    A subclass implements `read`, `allowed` (the valid values in words, for an error message) and
    `schema` (the JSON Schema of one value).
    """

    @abstractmethod
    def read(self, entry: "Entry") -> Any:
        """Return the entry as one value of this kind, or raise an `InputError` if it is invalid."""

    @abstractmethod
    def allowed(self) -> str: ...

    @abstractmethod
    def schema(self) -> Schema: ...

    def expand(self, entry: "Entry") -> list[Any]:
        """Return the values that one item of a sweep stands for.

        A range, or a mapping with a swept number in it, gives several. Anything else gives one.
        """
        return [self.read(entry)]

    def sweep(self, entry: "Entry") -> list[Any]:
        """Return the distinct values of an entry that may be a list or a range. Null gives None."""
        if entry.value == []:
            raise entry.place.error(f"the list is empty; give {self.allowed()}")
        values: dict[Any, None] = {}
        for item in entry.as_list():
            values |= dict.fromkeys([None] if item.value is None else self.expand(item))
            _check_count(len(values), entry)
        return list(values)

    def sweep_schema(self, *others: Schema) -> Schema:
        """Return the JSON Schema of a setting that takes one value or a list of values.

        Each value is of this kind, or null, or matches one of the schemas in `others`.
        """
        return one_or_more({"anyOf": [self.schema(), {"type": "null"}, *others]})


@dataclass(frozen=True)
class Number(Kind):
    """The kind of value that is a number from `low` to `high`, or one of `words`, such as `best`.

    A spec can sweep it by a range, such as {from: 0.1, to: 10, points: 20}.
    """

    low: float = 0.0
    high: float = LARGEST
    integer: bool = False
    words: tuple[str, ...] = ()

    def read(self, entry: "Entry") -> Any:
        text = entry.text.strip().casefold()
        text = re.sub(r"^\+?(\.?inf|infinity|∞)$", "inf", text).replace("−", "-")
        if text in self.words:
            return math.inf if text == "inf" else text
        if not NUMBER.fullmatch(text):
            hint = ". Write decimals with a point, and a list as [a, b]" if "," in text else ""
            raise entry.refuse(self.allowed() + hint)
        value = float(text) + 0.0  # −0 is 0
        if not self.allows(value):
            raise entry.refuse(self.allowed())
        if abs(value) < SMALLEST and re.match(r"[^e]*[1-9]", text):
            raise entry.refuse(f"0, or a number of size at least {SMALLEST:g}")
        return int(value) if self.integer else value

    def allows(self, value: float) -> bool:
        return self.low <= value <= self.high and (value.is_integer() or not self.integer)

    def expand(self, entry: "Entry") -> list[Any]:
        if not isinstance(entry.value, dict):
            return [self.read(entry)]
        span = self._range().read(entry)
        start, stop, steps = span["from"], span["to"], span["points"] - 1
        if span.get("scale") != "log":
            values = [(start * (steps - i) + stop * i) / steps for i in range(steps + 1)]
            # Where a range crosses zero, rounding must not leave 1e-17 behind.
            size = max(-start, -stop) if start * stop < 0 else 0
            values = [0.0 if abs(value) < 1e-14 * size else value for value in values]
        elif min(start, stop) > 0:
            values = [start * (stop / start) ** (i / steps) for i in range(steps + 1)]
        else:
            raise entry.place.error("a range on a log scale needs both ends above 0")
        return [round(value) if self.integer else float(f"{value:.12g}") for value in values]

    def allowed(self) -> str:
        noun = "a whole number" if self.integer else "a number"
        start = "above 0" if self.low == SMALLEST else f"from {self.low:,.12g}"
        end = "and at most" if self.low == SMALLEST else "to"
        return ", or ".join([f"{noun} {start} {end} {self.high:,.12g}", *self.words])

    def schema(self) -> Schema:
        number: Schema = {"type": "integer" if self.integer else "number"}
        number |= {"minimum": self.low, "maximum": self.high}
        if not self.integer:
            too_small = {"exclusiveMinimum": -SMALLEST, "exclusiveMaximum": SMALLEST}
            number["not"] = too_small | {"not": {"const": 0}}
        # YAML 1.1 takes 1e-3 for text. JSON has no infinity, but `.inf` exceeds any number.
        forms = [number, {"type": "string", "pattern": r"^[+-]?(\d+\.?\d*|\.\d+)[eE][+-]?\d+$"}]
        if self.words:
            forms.append({"enum": list(self.words)})
        if "inf" in self.words:
            forms.append({"type": "number", "minimum": sys.float_info.max})
        return {"anyOf": forms}

    def sweep_schema(self, *others: Schema) -> Schema:
        span = self._range()
        schema = mapping_schema({name: kind.schema() for name, kind in span.fields.items()})
        schema["required"] = list(span.required)
        schema["if"] = {"properties": {"scale": {"const": "log"}}, "required": ["scale"]}
        schema["then"] = {"properties": {end: {"exclusiveMinimum": 0} for end in ("from", "to")}}
        return super().sweep_schema(schema, *others)

    def _range(self) -> "Form":
        end = Number(self.low, self.high, self.integer)
        fields = {"from": end, "to": end, "points": Number(2, MOST_CASES, integer=True)}
        return Form(fields, {"scale": SCALE}, "{from: 0.1, to: 10, points: 20, scale: log}")


@dataclass(frozen=True)
class Vector(Kind):
    """The kind of value that is a whole list of numbers, such as eigenvalues, and never a sweep."""

    item: Number
    length: int | None = None
    most: int = MOST_CASES
    adds_to_one: bool = False

    def read(self, entry: "Entry") -> tuple[float, ...]:
        values = tuple(map(self.item.read, entry.as_list()))
        if not 0 < len(values) <= self.most or self.length not in (None, len(values)):
            raise entry.place.error(f"it has {len(values)} entries; give {self.allowed()}")
        if self.adds_to_one and abs(sum(values) - 1) > 1e-5:
            raise entry.place.error(f"these add up to {sum(values):.6g}; make them add up to 1")
        return values

    def allowed(self) -> str:
        return (
            f"a list of {self.length or f'1 to {self.most:,}'} entries, each {self.item.allowed()}"
        )

    def schema(self) -> Schema:
        several: Schema = {"type": "array", "items": self.item.schema()}
        several |= {"minItems": self.length or 1, "maxItems": self.length or self.most}
        return several if self.length else {"anyOf": [self.item.schema(), several]}


@dataclass(frozen=True)
class Several(Kind):
    """The kind of value that is one `item` or a list of them, read as a tuple, not as a sweep."""

    item: Kind

    def read(self, entry: "Entry") -> tuple[Any, ...]:
        return tuple(dict.fromkeys(map(self.item.read, entry.as_list() or [entry])))

    def allowed(self) -> str:
        return f"{self.item.allowed()}, or a list of them"

    def schema(self) -> Schema:
        return one_or_more(self.item.schema())


@dataclass(frozen=True)
class Text(Kind):
    """The kind of value that is free text of up to `most` characters, kept as it is written."""

    most: int = 200

    def read(self, entry: "Entry") -> str:
        if not 0 < len(entry.text) <= self.most:
            raise entry.refuse(self.allowed())
        if re.search(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", entry.text):
            raise entry.refuse(
                "text without control characters (in double quotes, write \\ as \\\\)"
            )
        return entry.text

    def allowed(self) -> str:
        return f"text of up to {self.most:,} characters, in quotes if it has any of , : [ {{ #"

    def schema(self) -> Schema:
        return {"type": ["string", "number", "boolean"], "minLength": 1, "maxLength": self.most}


@dataclass(frozen=True)
class File(Text):
    """The kind of value that is a file's path, or an array that a Python call gives in its place.

    A relative path starts from the spec's folder or, in a flag, from the current folder.
    """

    most: int = 4000

    def read(self, entry: "Entry") -> Any:
        if entry.array is not None:
            return entry.array
        path = Path(super().read(entry))
        return path.expanduser() if path.parts[:1] == ("~",) else entry.place.folder / path


class Switch(Kind):
    """The kind of value that is true or false. Yes, no, on and off are accepted too."""

    def read(self, entry: "Entry") -> bool:
        if entry.text.casefold() not in TRUTHS:
            raise entry.refuse(self.allowed())
        return TRUTHS[entry.text.casefold()]

    def allowed(self) -> str:
        return "true or false"

    def schema(self) -> Schema:
        return {"anyOf": [{"type": "boolean"}, {"enum": list(TRUTHS)}]}


@dataclass(frozen=True)
class Form(Kind):
    """The kind of value that is a mapping with fixed keys, such as {ar1: 0.5}.

    A number inside the mapping may be swept.

    Attributes
    ----------
    required, optional : the kind of value of each key.
    example : a valid mapping, for error messages.
    words : a template of the required keys, by which a figure writes the value.
    """

    required: Mapping[str, Kind]
    optional: Mapping[str, Kind]
    example: str
    words: str = ""

    @property
    def fields(self) -> dict[str, Kind]:
        return {**self.required, **self.optional}

    def read(self, entry: "Entry") -> Fields:
        return Fields(tuple((k, self.fields[k].read(e)) for k, e in self._given(entry).items()))

    def expand(self, entry: "Entry") -> list[Any]:
        sweeps = {}
        for name, field in self._given(entry).items():
            kind = self.fields[name]
            sweeps[name] = (
                [kind.read(field)] if isinstance(kind, Vector | Several) else kind.sweep(field)
            )
            if None in sweeps[name]:
                raise field.place.error(f"an empty value is not allowed; give {kind.allowed()}")
        _check_count(math.prod(map(len, sweeps.values())), entry)
        return [Fields(tuple(zip(sweeps, row, strict=True))) for row in product(*sweeps.values())]

    def allowed(self) -> str:
        return self.example

    def schema(self) -> Schema:
        properties = {
            name: kind.schema()
            if isinstance(kind, Vector | Several)
            else without_null(kind.sweep_schema())
            for name, kind in self.fields.items()
        }
        return mapping_schema(properties) | {"required": list(self.required)}

    def _given(self, entry: "Entry") -> "dict[str, Entry]":
        mapping = entry.as_mapping(self.example)
        check_keys(mapping, self.fields)
        if missing := [name for name in self.required if name not in mapping]:
            raise entry.place.error(
                f"{missing[0]} is missing; give a mapping such as {self.example}"
            )
        return {name: mapping[name] for name in self.fields if name in mapping}


@dataclass(frozen=True)
class OneOf(Kind):
    """The kind of value that is one of some names, or a mapping in one of several `forms`.

    `names` is a function that lists the names, so that heavy imports wait until they are needed.
    With `takes_code`, the name of a user's own function or class is allowed too.
    """

    names: Callable[[], Iterable[str]]
    forms: tuple[Form, ...] = ()
    takes_code: bool = False

    def read(self, entry: "Entry") -> Any:
        if isinstance(entry.value, dict) and self.forms:
            return self._form(entry).read(entry)
        name = entry.text.strip().casefold()
        code = entry.place.code if self.takes_code else {}
        if entry.text in code:
            return code[entry.text]
        if name not in self.names():
            raise entry.refuse(self.allowed() + suggestion(name, [*self.names(), *code]))
        return name

    def expand(self, entry: "Entry") -> list[Any]:
        if isinstance(entry.value, dict) and self.forms:
            return self._form(entry).expand(entry)
        return [self.read(entry)]

    def allowed(self) -> str:
        own = [*self.names(), *(form.example for form in self.forms)]
        if not own:
            return FROM_PLUGIN
        return f"one of {', '.join(own)}" + (f", or {FROM_PLUGIN}" if self.takes_code else "")

    def schema(self) -> Schema:
        names = [{"enum": list(self.names())}] if list(self.names()) else []
        choices = [*names, *(form.schema() for form in self.forms)]
        return {"anyOf": choices} if choices else {"type": "string"}

    def _form(self, entry: "Entry") -> Form:
        mapping = entry.as_mapping(self.allowed())
        check_keys(mapping, dict.fromkeys(name for form in self.forms for name in form.fields))
        for form in self.forms:
            if form.required.keys() & mapping.keys():
                return form
        raise entry.refuse(self.allowed())


def one_of(*names: str, forms: tuple[Form, ...] = ()) -> OneOf:
    return OneOf(lambda: names, forms)


def check_keys(mapping: "Mapping[str, Entry]", known: Collection[str]) -> None:
    """Raise an `InputError`, with a suggestion, for a key of `mapping` that is not `known`."""
    for name, entry in mapping.items():
        if name not in known:
            hint = suggestion(our_name(name, known) or name, known)
            if NUMBER.fullmatch(name):
                hint = " (write decimals with a point, and a list as [a, b])"
            raise entry.place.error(f"unknown key{hint}; the keys here are {', '.join(known)}")


def mapping_schema(properties: Mapping[str, Schema]) -> Schema:
    return {"type": "object", "properties": dict(properties), "additionalProperties": False}


def one_or_more(single: Schema, least: int = 1) -> Schema:
    """Return the JSON Schema of one `single` value, or of a list of at least `least` of them."""
    return {"anyOf": [single, {"type": "array", "items": single, "minItems": least}]}


def or_null(schema: Schema) -> Schema:
    return {"anyOf": [schema, {"type": "null"}]}


def without_null(sweep: Schema) -> Schema:
    """Return a sweep's JSON Schema, narrowed to forbid null, whether alone or in a list."""
    return sweep | {
        "not": {"anyOf": [{"type": "null"}, {"type": "array", "contains": {"type": "null"}}]}
    }


def too_many_cases(count: int) -> str:
    return f"this makes {count:,} cases or more, and the limit is {MOST_CASES:,}"


def _check_count(count: int, entry: "Entry") -> None:
    if count > MOST_CASES:
        raise entry.place.error(too_many_cases(count))


SCALE = one_of("linear", "log")

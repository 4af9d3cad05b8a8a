"""Specs, flags and keyword arguments as one kind of tree, whose every entry knows its place.

YAML is only composed, never constructed, so a spec can run no code. Scalars stay text until a
setting reads them: `010` is ten and `1e-3` is a number, whatever YAML's own rules say.
"""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

from ruamel.yaml import YAML, MappingNode, Node, ScalarNode
from ruamel.yaml.composer import MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from bagrisk.errors import InputError, excerpt
from bagrisk.files.text import check_readable, read_text

MOST_BYTES = 1_000_000
MOST_DEPTH = 20
MOST_ENTRIES = 200_000  # with every alias written out
NO_COMMAS = "write it with a decimal point, and no thousands separator"
STANDARD_TAG = re.compile(
    r"tag:yaml\.org,2002:(str|int|float|bool|null|timestamp|map|seq|merge|value)"
)


@dataclass(frozen=True)
class Place:
    """Where an entry was written. Paths in it are relative to `folder`."""

    source: str
    line: int | None = None
    key: str = ""
    folder: Path = field(default_factory=Path)
    column: int = 0

    def __str__(self) -> str:
        line = f"line {self.line}" if self.line else ""
        return ", ".join(filter(None, [self.source, line, self.key]))

    def inside(self, key: str) -> "Place":
        return replace(self, key=f"{self.key}.{key}" if self.key else key)

    def error(self, problem: str) -> InputError:
        return InputError(f"{self}: {problem}")


@dataclass(frozen=True)
class Entry:
    """Text, null, a list, or a mapping whose keys are in lower case."""

    value: "str | list[Entry] | dict[str, Entry] | None"
    place: Place

    def as_list(self) -> "list[Entry]":
        return self.value if isinstance(self.value, list) else [self]

    def as_mapping(self, example: str) -> "dict[str, Entry]":
        if not isinstance(self.value, dict):
            raise self.refuse(f"a mapping such as {example}")
        return self.value

    def refuse(self, allowed: str) -> InputError:
        """The error for a value that is not one of those `allowed`."""
        match self.value:
            case str(text):
                found = excerpt(text)
            case None | []:
                found = "an empty value"
            case other:
                found = "a list" if isinstance(other, list) else "this mapping"
        return self.place.error(f"{found} is not allowed; give {allowed}")


def read_document(path: Path, name: str | None = None) -> Entry:
    check_readable(path, MOST_BYTES)
    return _parse(read_text(path), Place(name or str(path), 1, folder=path.parent))


def read_flag(name: str, texts: Iterable[str]) -> Entry:
    """A flag is the inside of a YAML list, so `0.2,0.6` is a sweep. Repeats add to it."""
    place = Place("--" + name.replace("_", "-"))
    lists = [_parse(f"[{text}\n]", place).as_list() for text in texts]
    items = [item for entries in lists for entry in entries for item in entry.as_list()]
    return items[0] if len(items) == 1 else Entry(items, place)


def from_python(value: object, place: Place, depth: int = 0) -> Entry:
    """Numbers pass through their shortest exact text."""
    if depth > MOST_DEPTH:
        raise place.error(f"it is nested more than {MOST_DEPTH} deep")
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        mapping: dict[str, Entry] = {}
        for key, item in value.items():
            name = _key(str(key))
            _add(mapping, name, from_python(item, place.inside(name), depth + 1))
        return Entry(mapping, place)
    if isinstance(value, Iterable) and not isinstance(value, str | os.PathLike):
        return Entry([from_python(item, place, depth + 1) for item in value], place)
    return Entry(None if value is None else str(value), place)


def _parse(text: str, place: Place) -> Entry:
    reader = YAML(typ="safe", pure=True)
    reader.max_depth = MOST_DEPTH
    reader.composer.warn_double_anchors = False  # YAML allows them
    try:
        root = reader.compose(text)
    except MaxDepthExceededError:
        raise place.error(f"it is nested more than {MOST_DEPTH} deep") from None
    except MarkedYAMLError as error:
        mark = error.problem_mark if "\\t" in error.problem else error.context_mark
        line = place.line and (mark or error.problem_mark).line + 1
        problem = ", ".join(filter(None, [error.context, error.problem]))
        hint = "; indent with spaces, not tabs" if "\\t" in error.problem else ""
        hint += "; retype its no-break spaces as plain ones" if "\xa0" in text else ""
        raise replace(place, line=line).error(f"this is not valid YAML: {problem}{hint}") from None
    except (YAMLError, AssertionError, ValueError) as error:
        problem = str(error).partition("\n")[0]
        raise replace(place, line=None).error(f"this is not valid YAML: {problem}") from None
    return Entry(None, place) if root is None else _Tree().entry(root, place, 0)


class _Tree:
    """Turns YAML nodes into entries, within a budget: aliases can multiply them, or loop."""

    def __init__(self) -> None:
        self.entries = 0

    def entry(self, node: Node, place: Place, depth: int) -> Entry:
        self.entries += 1
        if self.entries > MOST_ENTRIES or depth > MOST_DEPTH:
            raise place.error(f"the limits are {MOST_ENTRIES:,} entries, nested {MOST_DEPTH} deep")
        if not STANDARD_TAG.fullmatch(str(node.tag)):
            raise place.error(f"the tag {excerpt(str(node.tag))} is not allowed; give plain values")
        if isinstance(node, ScalarNode):
            return Entry(None if str(node.tag).endswith(":null") else node.value, place)
        if isinstance(node, MappingNode):
            return Entry(self._mapping(node, place, depth + 1), place)
        _refuse_decimal_commas(node, place)
        return Entry([self.entry(item, _at(place, item), depth + 1) for item in node.value], place)

    def _mapping(self, node: Node, place: Place, depth: int) -> dict[str, Entry]:
        merged: dict[str, Entry] = {}
        own: dict[str, Entry] = {}
        for key, value in node.value:
            if not isinstance(key, ScalarNode):
                raise _at(place, key).error("a key must be a name")
            if key.value == "<<":
                for source in self.entry(value, _at(place, key), depth).as_list():
                    merged = source.as_mapping("an alias of one") | merged
            else:
                name = _key(key.value)
                _add(own, name, self.entry(value, _at(place, key).inside(name), depth))
        return merged | own


def _refuse_decimal_commas(node: Node, place: Place) -> None:
    """YAML reads [0,05] and [0,5, 1,5] as lists of whole numbers, which no one means."""
    tight = [
        f"{left.value},{right.value}"
        for left, right in pairwise(node.value)
        if right.start_mark.index - left.end_mark.index == 1
        and all(isinstance(item, ScalarNode) and item.value.isdigit() for item in (left, right))
    ]
    in_pairs = len(node.value) > 2 and len(node.value) >= 2 * len(tight)
    for pair in tight:
        if re.search(r",0\d", pair) or (in_pairs and (len(tight) > 1 or pair.startswith("0,"))):
            raise place.error(
                f"{pair} could be one number or two; for one, {NO_COMMAS}; "
                "for two, put a space after the comma"
            )


def _at(place: Place, node: Node) -> Place:
    mark = node.start_mark
    return replace(place, line=place.line and mark.line + 1, column=mark.column)


def _key(text: str) -> str:
    return text.strip().casefold().replace("-", "_")


def _add(mapping: dict[str, Entry], name: str, entry: Entry) -> None:
    if name in mapping:
        line = mapping[name].place.line
        first = f", first on line {line}" if line else ""
        raise entry.place.error(f"this key is given twice{first}; keep one, or give a list")
    mapping[name] = entry

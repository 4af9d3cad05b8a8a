"""Reading specs, flags and keyword arguments into one kind of tree, whose nodes are `Entry`s.

Each entry knows where it was written. YAML is only parsed into nodes, and never constructed into
objects, so a spec can run no code. Scalars stay text until a setting reads them: `010` is ten and
`1e-3` is a number, whatever YAML's own rules say.
"""

import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML, MappingNode, Node, ScalarNode
from ruamel.yaml.composer import ComposerError, MaxDepthExceededError
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from bagrisk.core.errors import InputError, excerpt
from bagrisk.core.user_code import Labels, UserCode, is_code
from bagrisk.files.text import check_readable, read_text

MOST_BYTES = 1_000_000
MOST_DEPTH = 20
MOST_ENTRIES = 200_000  # with every alias written out
NO_COMMAS = "write it with a decimal point, and no thousands separator"
STANDARD_TAG = re.compile(
    r"tag:yaml\.org,2002:(str|int|float|bool|null|timestamp|map|seq|merge|value)"
)
ESCAPES = ("\\", "\\x", "\\u", "\\U")  # how one starts, in double quotes
Code = Mapping[str, UserCode]


@dataclass(frozen=True)
class Place:
    """The place where an entry of a spec or a flag was written, for error messages.

    Attributes
    ----------
    source : the name of the file or flag.
    line, column : the position in the file, if it is known.
    key : the entry's dotted key, such as `covariance.ar1`.
    folder : the folder from which the entry's relative paths start.
    code : the user's code that the entry may refer to, by name.
    """

    source: str
    line: int | None = None
    key: str = ""
    folder: Path = field(default_factory=Path)
    column: int = 0
    code: Mapping[str, UserCode] = field(default_factory=dict, compare=False, repr=False)

    def __str__(self) -> str:
        line = f"line {self.line}" if self.line else ""
        return ", ".join(filter(None, [self.source, line, self.key]))

    def inside(self, key: str) -> "Place":
        return replace(self, key=f"{self.key}.{key}" if self.key else key)

    def error(self, problem: str) -> InputError:
        """Return an `InputError` whose message is this place followed by `problem`."""
        return InputError(f"{self}: {problem}" if str(self) else problem)


@dataclass(frozen=True)
class Entry:
    """One node of a parsed spec or flag, with the `place` where it was written.

    Its `value` is text, None, a list of entries, or a mapping of keys to entries. Keys are in
    lower case, except for the names of a user's `params`.
    """

    value: "str | list[Entry] | dict[str, Entry] | None"
    place: Place
    array: object = None  # from Python, in place of the file that the text would name

    @property
    def text(self) -> str:
        """The entry's value if that is text; or "" for null, a list or a mapping."""
        return self.value if isinstance(self.value, str) else ""

    def as_list(self) -> "list[Entry]":
        """Return the entry's items if it is a list, and otherwise a list of just this entry."""
        return self.value if isinstance(self.value, list) else [self]

    def as_mapping(self, example: str) -> "dict[str, Entry]":
        """Return the entry's mapping. If it is no mapping, raise an error that shows `example`."""
        if not isinstance(self.value, dict):
            raise self.refuse(f"a mapping such as {example}")
        return self.value

    def refuse(self, allowed: str) -> InputError:
        """Return an `InputError` that rejects this entry's value, and says what is `allowed`."""
        match self.value:
            case str(text):
                found = excerpt(text)
            case None | []:
                found = "an empty value"
            case other:
                found = "a list" if isinstance(other, list) else "this mapping"
        return self.place.error(f"{found} is not allowed; give {allowed}")


@dataclass(frozen=True)
class InPlaceOfFile:
    """A marker for an array that a Python call gives where a spec would name a file.

    `from_python` keeps such an array whole, and does not turn it into a list of entries.
    """

    array: object


def read_document(path: Path, name: str | None = None, code: Code | None = None) -> Entry:
    """Parse a YAML file, and return its root entry.

    Error messages call the file `name`, by default its path. If `name` is empty, they give no file
    or line. `code` has the user's code that the document may refer to by name.
    """
    check_readable(path, MOST_BYTES)
    source, code = str(path) if name is None else name, {} if code is None else code
    return _parse(
        read_text(path), Place(source, 1 if source else None, folder=path.parent, code=code)
    )


def read_flags(flags: Mapping[str, Iterable[str] | None]) -> dict[str, Entry]:
    """Parse the texts of each command-line flag that was given, and return the results by name."""
    return {name: read_flag(name, texts) for name, texts in flags.items() if texts}


def read_flag(name: str, texts: Iterable[str], code: Code | None = None) -> Entry:
    """Parse the texts given for one command-line flag, and return them as one entry.

    Each text is read as the inside of a YAML list, so that `0.2,0.6` is a sweep. A repeated flag
    adds its values to the sweep.
    """
    place = Place("--" + name.replace("_", "-"), code=code or {})
    lists = [_parse(f"[{text}\n]", place).as_list() for text in texts]
    items = [item for entries in lists for entry in entries for item in entry.as_list()]
    return items[0] if len(items) == 1 else Entry(items, place)


def from_python(value: object, place: Place, labels: Labels | None = None, depth: int = 0) -> Entry:
    """Convert a Python argument to the tree of `Entry` nodes that parsing a spec would give.

    A number becomes its shortest exact text. `place` locates the value for error messages, `labels`
    names any code of the user's in it, and `depth` counts its nesting so far.
    """
    if depth > MOST_DEPTH:
        raise place.error(f"it is nested more than {MOST_DEPTH} deep")
    labels = labels or Labels()
    if isinstance(value, InPlaceOfFile):
        return Entry(str(value.array), place, value.array)
    if is_code(value):
        code = labels.wrapped(value)
        return Entry(code.label, replace(place, code={code.label: code}))
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        mapping: dict[str, Entry] = {}
        for key, item in value.items():
            name = _key(str(key), place)
            _add(mapping, name, from_python(item, place.inside(name), labels, depth + 1))
        return Entry(mapping, place)
    if isinstance(value, Iterable) and not isinstance(value, str | os.PathLike):
        return Entry([from_python(item, place, labels, depth + 1) for item in value], place)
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
        raise _syntax_error(error, text, place) from None
    except (YAMLError, AssertionError, ValueError, OverflowError) as error:
        raise _unmarked_error(error, text, place) from None
    return Entry(None, place) if root is None else _Tree().entry(root, place, 0)


def _syntax_error(error: MarkedYAMLError, text: str, place: Place) -> InputError:
    """Return an `InputError` for invalid YAML, with its line and a remedy for common mistakes."""
    mark, fault = error.context_mark or error.problem_mark, error.problem_mark
    problem = ", ".join(filter(None, [error.context, error.problem]))
    is_in_double_quotes = error.context_mark and text.startswith('"', error.context_mark.index)
    if isinstance(error, ComposerError) and error.context_mark:
        mark, problem = fault, "a second document starts here, and a spec is just one"
    elif is_in_double_quotes and text.endswith(ESCAPES, 0, fault.index):
        problem += "; put text with a backslash in single quotes"
    elif mark.line == fault.line and text.startswith("\t", fault.index):
        problem = "indent with spaces, not tabs"
        if text[fault.index - fault.column : fault.index].strip():
            problem = f"there is a tab at column {fault.column + 1}; put a space in its place"
    if "\xa0" in text:
        problem += "; retype its no-break spaces as plain ones"
    line = place.line and mark.line + 1
    return replace(place, line=line).error(f"this is not valid YAML: {problem}")


def _unmarked_error(error: Exception, text: str, place: Place) -> InputError:
    if escape := re.search(r"\\U(?!000|0010)[0-9a-fA-F]{8}", text):
        line = place.line and text.count("\n", 0, escape.start()) + 1
        problem = "a \\U escape names no character (in double quotes, write \\ as \\\\)"
        return replace(place, line=line).error(problem)
    problem = str(error).partition("\n")[0]
    return replace(place, line=None).error(f"this is not valid YAML: {problem}")


class _Tree:
    """A converter of YAML nodes into entries, which limits their number and depth.

    The limits are needed because YAML's aliases can multiply nodes, or form a loop.
    """

    def __init__(self) -> None:
        self.entries = 0

    def entry(self, node: Node, place: Place, depth: int) -> Entry:
        self.entries += 1
        if self.entries > MOST_ENTRIES or depth > MOST_DEPTH:
            raise place.error(f"the limits are {MOST_ENTRIES:,} entries, nested {MOST_DEPTH} deep")
        if not STANDARD_TAG.fullmatch(str(node.tag)):
            raise place.error(f"the tag {excerpt(str(node.tag))} is not allowed; give plain values")
        if isinstance(node, ScalarNode):
            is_null = str(node.tag).endswith(":null")
            return Entry(None if is_null else _with_pairs_joined(node.value), place)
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
                name = _key(key.value, place)
                _add(own, name, self.entry(value, _at(place, key).inside(name), depth))
        return merged | own


def _with_pairs_joined(text: str) -> str:
    """Return the text with each UTF-16 surrogate pair joined into one character.

    JSON, and so `run.json`, writes a character such as 🚀 as two escapes.
    """
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "surrogatepass")


def _refuse_decimal_commas(node: Node, place: Place) -> None:
    """Raise an `InputError` if a YAML list seems to use commas as decimal points.

    YAML would read [0,05] or [0,5, 1,5] as lists of whole numbers, which no one means.
    """
    runs: list[list[str]] = []  # of whole numbers that only a bare comma separates
    for index, item in enumerate(node.value):
        before = node.value[index - 1]
        if index > 0 and _is_whole(before) and _is_whole(item) and _touch(before, item):
            runs[-1].append(item.value)
        else:
            runs.append([item.value])
    pairs = [",".join(run) for run in runs if len(run) == 2]
    has_spaces = not all(_touch(*items) for items in pairwise(node.value))
    doubtful = [",".join(run) for run in runs if any(re.match(r"0\d", text) for text in run[1:])]
    if has_spaces and all(len(run) <= 2 for run in runs):
        doubtful += [pair for pair in pairs if len(pairs) > 1 or pair.startswith("0,")]
    if doubtful:
        raise place.error(
            f"{doubtful[0]} could be one number or two; for one, {NO_COMMAS}; "
            "for two, put a space after the comma"
        )


def _is_whole(node: Node) -> bool:
    return isinstance(node, ScalarNode) and node.value.isdigit()


def _touch(left: Any, right: Any) -> bool:
    return right.start_mark.index - left.end_mark.index == 1


def _at(place: Place, node: Node) -> Place:
    mark = node.start_mark
    return replace(place, line=place.line and mark.line + 1, column=mark.column)


def _key(text: str, place: Place) -> str:
    """Return a mapping's key in its standard form: lower case, with underscores for hyphens.

    The name of a user's own parameter, such as the `C` of an estimator, stays as it is written.
    """
    parent = (place.key or place.source).rpartition(".")[2]
    if parent in ("params", "--params") or text.startswith("params."):
        return text.strip()
    return text.strip().casefold().replace("-", "_")


def _add(mapping: dict[str, Entry], name: str, entry: Entry) -> None:
    if name in mapping:
        line = mapping[name].place.line
        first = f", first on line {line}" if line else ""
        raise entry.place.error(f"this key is given twice{first}; keep one, or give a list")
    mapping[name] = entry

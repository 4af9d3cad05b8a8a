"""The values that settings take, and how each is written as one line of YAML."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BEST, LOO = "best", "loo"
Settings = Mapping[str, Any]


@dataclass(frozen=True)
class Fields(Mapping[str, Any]):
    """A mapping such as {ar1: 0.5}, which can key a dictionary."""

    pairs: tuple[tuple[str, Any], ...]

    def __getitem__(self, name: str) -> Any:
        return dict(self.pairs)[name]

    def __contains__(self, name: object) -> bool:
        return name in dict(self.pairs)

    def __iter__(self) -> Iterator[str]:
        return (name for name, _ in self.pairs)

    def __len__(self) -> int:
        return len(self.pairs)


class Math(str):
    """Text to be typeset, in Matplotlib's markup, with its mathematics between dollar signs."""

    def __repr__(self) -> str:
        return f"Math({str(self)!r})"


class WithPoint(float):
    """The 1.0 of a sweep `[1, 1.0]`. It differs from the integer, so that each is a case."""

    def __eq__(self, other: object) -> bool:
        return not isinstance(other, int) and float(self) == other

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = float.__hash__


def has_field(value: object, name: str) -> bool:
    return isinstance(value, Fields) and name in value


def lookup(settings: Settings, name: str) -> Any:
    """A setting, or a number inside one, as in `covariance.ar1`. None if it is absent."""
    setting, _, field = name.partition(".")
    value = settings.get(setting)
    if not field:
        return value
    return value.get(field) if isinstance(value, Fields) else None


def changed(settings: Settings, name: str, value: object) -> dict[str, Any]:
    """The settings with a new value for one of them, or for a number inside one."""
    setting, _, field = name.partition(".")
    if field:
        pairs = settings[setting].pairs
        value = Fields(tuple((key, value if key == field else old) for key, old in pairs))
    return {**settings, setting: value}


def yaml_line(value: object, number_format: str = "") -> str:
    """The text that the value's flag reads back. Numbers are exact unless a format is given."""
    match value:
        case Fields(pairs):
            return "{" + ", ".join(f"{k}: {yaml_line(v, number_format)}" for k, v in pairs) + "}"
        case tuple(items):
            return "[" + ", ".join(yaml_line(item, number_format) for item in items) + "]"
        case bool():
            return str(value).lower()
        case WithPoint():
            return str(value)
        case float():
            return format(value, number_format).removesuffix(".0")
        case Path():
            text = value.as_posix()
            is_plain = re.fullmatch(r"[\w./]+[\w./-]*", text)
            return text if is_plain else json.dumps(text, ensure_ascii=False)
    return str(value)

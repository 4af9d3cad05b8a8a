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
    """An immutable, hashable mapping, for a setting's value such as {ar1: 0.5}."""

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
    """A float that never equals an int, so that the sweep `[1, 1.0]` gives two separate cases."""

    def __eq__(self, other: object) -> bool:
        return not isinstance(other, int) and float(self) == other

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = float.__hash__


def has_field(value: object, name: str) -> bool:
    return isinstance(value, Fields) and name in value


def lookup(settings: Settings, name: str) -> Any:
    """Return the value of a setting, or of a field such as `covariance.ar1`; None if absent."""
    setting, _, field = name.partition(".")
    value = settings.get(setting)
    if not field:
        return value
    return value.get(field) if isinstance(value, Fields) else None


def changed(settings: Settings, name: str, value: object) -> dict[str, Any]:
    """Return a copy of the settings in which `name` has a new value.

    `name` is a setting, or a field inside one, such as `covariance.ar1`.
    """
    setting, _, field = name.partition(".")
    if field:
        pairs = settings[setting].pairs
        value = Fields(tuple((key, value if key == field else old) for key, old in pairs))
    return {**settings, setting: value}


def yaml_line(value: object, number_format: str = "") -> str:
    """Return a setting's value as one line of YAML, which its command-line flag would accept.

    Floats are written exactly, unless a `number_format` such as ".6g" is given.
    """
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

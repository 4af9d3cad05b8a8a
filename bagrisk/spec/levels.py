"""One level of settings: the top of a spec, one of its cases, or the flags."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bagrisk.core.errors import InputError
from bagrisk.files.documents import NO_COMMAS, Entry, Place
from bagrisk.spec.kinds import Kind
from bagrisk.spec.settings import KEYS, SETTINGS


@dataclass(frozen=True)
class Given:
    """The values that one entry gives its setting. None stands for the default."""

    values: tuple[Any, ...]
    place: Place


Level = Mapping[str, Given]


def values_in(level: Level, name: str) -> tuple[Any, ...]:
    """Return the values that a level gives a key. Null or no entry stands for the key's default."""
    given = level[name].values if name in level else (None,)
    return tuple(KEYS[name].default if value is None else value for value in given)


def first_in(level: Level, name: str) -> Any:
    """Return the first value that a level gives a key, or else the key's default."""
    return values_in(level, name)[0]


def read_level(mapping: Mapping[str, Entry]) -> dict[str, Given]:
    """The settings and options among the entries."""
    return {
        name: Given(_values(name, entry), entry.place)
        for name, entry in mapping.items()
        if name in KEYS
    }


def _values(name: str, entry: Entry) -> tuple[Any, ...]:
    kind = KEYS[name].kind
    if name not in SETTINGS and entry.value is not None:
        return (kind.read(entry),)
    return _sweep(kind, entry)


def sweep_without_null(kind: Kind, entry: Entry, allowed: str) -> tuple[Any, ...]:
    """Return the values of an entry that has no default.

    A null among them is refused, by a message that says what is `allowed`.
    """
    values = _sweep(kind, entry)
    if None in values:
        raise entry.place.error(f"an empty value is not allowed; give {allowed}")
    return values


def _sweep(kind: Kind, entry: Entry) -> tuple[Any, ...]:
    """Return every value of an entry. If it may be a number such as 1,000, an error says so."""
    try:
        return tuple(kind.sweep(entry))
    except InputError as error:
        texts = [str(item.value) for item in entry.as_list()]
        if len(texts) == 2 and all(map(str.isdigit, texts)):
            raise InputError(f"{error}. If {','.join(texts)} is one number, {NO_COMMAS}") from None
        raise

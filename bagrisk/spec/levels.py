"""Levels of a spec. A level maps keys to values: the top of a spec, one case, or the flags."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from bagrisk.core.errors import InputError
from bagrisk.files.documents import NO_COMMAS, Entry, Place
from bagrisk.spec.kinds import Kind
from bagrisk.spec.settings import KEYS, SETTINGS


@dataclass(frozen=True)
class Given:
    """The `values` that one entry of a spec gives a setting, and the `place` where it was written.

    Several values are a sweep. None stands for the setting's default.
    """

    values: tuple[Any, ...]
    place: Place


Level = Mapping[str, Given]


def values_in(level: Level, name: str) -> tuple[Any, ...]:
    """Return the values of the key `name` in `level`: a spec's top, one case, or the flags.

    A null, or a missing key, stands for the key's default.
    """
    given = level[name].values if name in level else (None,)
    return tuple(KEYS[name].default if value is None else value for value in given)


def first_in(level: Level, name: str) -> Any:
    """Return the first value of the key `name` in one part of a spec, or else the key's default."""
    return values_in(level, name)[0]


def read_level(mapping: Mapping[str, Entry]) -> dict[str, Given]:
    """Read the settings and a case's options from a mapping of entries, ignoring any other keys."""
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
    """Return every value of an entry that may be swept but has no default.

    A null among the values raises an `InputError`, whose message says what is `allowed`.
    """
    values = _sweep(kind, entry)
    if None in values:
        raise entry.place.error(f"an empty value is not allowed; give {allowed}")
    return values


def _sweep(kind: Kind, entry: Entry) -> tuple[Any, ...]:
    """Return every value of an entry that may be swept.

    If the entry is invalid and looks like one number with a comma, as in 1,000, the error says so.
    """
    try:
        return tuple(kind.sweep(entry))
    except InputError as error:
        texts = [str(item.value) for item in entry.as_list()]
        if len(texts) == 2 and all(map(str.isdigit, texts)):
            raise InputError(f"{error}. If {','.join(texts)} is one number, {NO_COMMAS}") from None
        raise

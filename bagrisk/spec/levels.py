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
    return sweep_of(kind, entry)


def sweep_of(kind: Kind, entry: Entry) -> tuple[Any, ...]:
    try:
        return tuple(kind.sweep(entry))
    except InputError as error:
        texts = [str(item.value) for item in entry.as_list()]
        if len(texts) == 2 and all(map(str.isdigit, texts)):
            raise InputError(f"{error}. If {','.join(texts)} is one number, {NO_COMMAS}") from None
        raise

"""Functions that stack dataclasses and list their non-default fields, and a mixin to add them."""

from collections.abc import Iterator, Sequence
from dataclasses import MISSING, fields
from functools import cache
from typing import Any, Self, TypeVar

import numpy as np

Part = TypeVar("Part")


def changed_fields(part: Any) -> dict[str, Any]:
    """Return the fields of a dataclass that differ from their defaults, with their values."""
    kind: type = type(part)
    return {
        name: value
        for name, default in _defaults(kind)
        if (value := getattr(part, name)) is not default and value != default
    }


@cache
def _defaults(kind: type) -> list[tuple[str, Any]]:
    return [(field.name, field.default) for field in fields(kind) if field.default is not MISSING]


def stacked(parts: Sequence[Part]) -> Part:
    """Return one dataclass whose fields hold those of all the `parts`, along a new last axis."""
    first: Any = parts[0]
    columns = (np.array([getattr(part, field.name) for part in parts]).T for field in fields(first))
    return type(first)(*map(np.ascontiguousarray, columns))


def unstacked(part: Part) -> Iterator[Part]:
    """Split a dataclass whose fields are vectors into one dataclass of numbers for each index."""
    return map(type(part), *(vector.tolist() for vector in vars(part).values()))


class Summable:
    """A mixin that lets a dataclass of arrays and numbers be added and scaled, field by field."""

    def __add__(self, other: Self) -> Self:
        return type(self)(*(value + getattr(other, name) for name, value in vars(self).items()))

    def __mul__(self, factor: float) -> Self:
        return type(self)(*(value * factor for value in vars(self).values()))

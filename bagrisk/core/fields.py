"""Helpers for the frozen dataclasses that a scenario is made of."""

from dataclasses import MISSING, fields
from typing import Any, Self


def changed_fields(part: Any) -> dict[str, Any]:
    """The fields of a dataclass that have a default and differ from it, with their values."""
    return {
        field.name: getattr(part, field.name)
        for field in fields(part)
        if field.default is not MISSING and getattr(part, field.name) != field.default
    }


class Summable:
    """A dataclass of arrays and numbers, which is added and scaled field by field."""

    def __add__(self, other: Self) -> Self:
        return type(self)(*(value + getattr(other, name) for name, value in vars(self).items()))

    def __mul__(self, factor: float) -> Self:
        return type(self)(*(value * factor for value in vars(self).values()))

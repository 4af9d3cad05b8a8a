"""A spec's options for the whole figure, and the base class that a panel's options share."""

from dataclasses import Field, dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from bagrisk.files.documents import Entry, Place
from bagrisk.spec.kinds import (
    TRUTHS,
    File,
    Kind,
    Number,
    Schema,
    Several,
    Switch,
    Vector,
    check_keys,
    one_of,
)
from bagrisk.spec.texts import Colour, Label


def option(kind: Kind, default: Any = None) -> Any:
    """Return a dataclass field that declares one key of a figure or panel, read as `kind`.

    With `default=MISSING`, a spec must give the key.
    """
    return field(default=default, metadata={"kind": kind})


@dataclass(frozen=True, kw_only=True)
class Options:
    """The base class for a mapping of options in a spec, such as `figure` or a panel.

    A subclass declares each key as a field made by `option`.

    Attributes
    ----------
    place : where the mapping was written, for error messages.
    """

    place: Place = field(default=Place("the figure"), repr=False)

    @classmethod
    def options(cls) -> dict[str, Field[Any]]:
        return {item.name: item for item in fields(cls) if item.metadata}

    @classmethod
    def properties(cls) -> dict[str, Schema]:
        return {name: item.metadata["kind"].schema() for name, item in cls.options().items()}

    @classmethod
    def read(cls, given: dict[str, Entry], place: Place) -> Self:
        kinds = {name: item.metadata["kind"] for name, item in cls.options().items()}
        return cls(place=place, **{name: kinds[name].read(item) for name, item in given.items()})

    def given(self) -> dict[str, Any]:
        """Return the options that differ from their defaults, by name."""
        values = {
            name: (getattr(self, name), item.default) for name, item in self.options().items()
        }
        return {
            name: value for name, (value, default) in values.items() if value not in (default, {})
        }


class _Footer(Label):
    """The kind of value of a figure's `footer`: true, false, or the text to show."""

    def read(self, entry: Entry) -> Any:
        is_switch = entry.text.casefold() in TRUTHS
        return Switch().read(entry) if is_switch else super().read(entry)


@dataclass(frozen=True, kw_only=True)
class FigureSpec(Options):
    """The options under a spec's key `figure`, which set the look of the whole figure.

    `size` is a width, or a width and a height, in inches.
    """

    size: tuple[float, ...] | None = option(Vector(Number(1, 40), most=2))
    columns: int | None = option(Number(1, 24, integer=True))
    font: str | None = option(one_of("sans", "serif"))
    font_size: float | None = option(Number(3, 40))
    colors: tuple[str, ...] | None = option(Several(Colour()))
    legend: str = option(one_of("below", "inside", "none"), "below")
    letters: bool = option(Switch(), True)
    footer: bool | str = option(_Footer(), True)
    mplstyle: Path | None = option(File())  # noqa: RUF009


def read_figure(entry: Entry) -> FigureSpec:
    given = entry.as_mapping("{size: [3.3, 2.5], font: serif}")
    check_keys(given, FigureSpec.options())
    return FigureSpec.read(given, entry.place)

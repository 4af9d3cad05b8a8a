"""The failures that bagrisk reports in one message, without a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """A spec, flag or file that cannot be used. Exit status 2."""


class SettingError(InputError):
    """A setting that does not fit the others. The study adds where it was written."""

    def __init__(self, setting: str, problem: str) -> None:
        super().__init__(setting, problem)
        self.setting = setting
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.setting}: {self.problem}"


class UserCodeError(InputError):
    """A `problem` in a user's own function, class or estimator, and the `case` that it arose in."""

    def __init__(self, problem: str, case: str = "") -> None:
        super().__init__(problem, case)
        self.problem = problem
        self.case = case

    def __str__(self) -> str:
        return f"{self.problem}\nThe case is {self.case}" if self.case else self.problem


class RunError(RuntimeError):
    """A run that failed on valid input. Exit status 3."""


class Note(UserWarning):
    """What the command line would print beside its results."""


@contextmanager
def in_case(name: str) -> Iterator[None]:
    """Name the case in any fault of a user's code."""
    try:
        yield
    except UserCodeError as error:
        raise UserCodeError(error.problem, error.case or name) from error.__cause__


def suggestion(word: str, choices: Iterable[str]) -> str:
    """A question that offers the nearest choice, or nothing if none is near."""
    folded = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(word.casefold(), folded, n=1)
    return f" (did you mean {folded[nearest[0]]}?)" if nearest else ""


def excerpt(text: str) -> str:
    """A user's text, quoted and short enough for a message."""
    return repr(text if len(text) <= 40 else text[:37] + "...")


def size_in_words(count: float) -> str:
    """A number of bytes, for a message."""
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"


def duration_in_words(seconds: float) -> str:
    """A length of time, for a message."""
    for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{seconds:.0f} seconds" if seconds >= 2 else "a second"

"""The failures that bagrisk reports in one message, without a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """The error for a spec, flag, argument or file that bagrisk cannot use.

    Its message says what is wrong and where. The command line prints it and exits with status 2.
    """


class SettingError(InputError):
    """The error for a setting that conflicts with the others in its case.

    `setting` is the setting's name, and `problem` says what is wrong. The study catches this error
    and adds where the setting was written.
    """

    def __init__(self, setting: str, problem: str) -> None:
        super().__init__(setting, problem)
        self.setting = setting
        self.problem = problem

    def __str__(self) -> str:
        return f"{self.setting}: {self.problem}"


class UserCodeError(InputError):
    """The error for a fault in a user's own function, class or estimator.

    `problem` says what went wrong, and `case` names the case in which it did, if that is known.
    """

    def __init__(self, problem: str, case: str = "") -> None:
        super().__init__(problem, case)
        self.problem = problem
        self.case = case

    def __str__(self) -> str:
        return f"{self.problem}\nThe case is {self.case}" if self.case else self.problem


class RunError(RuntimeError):
    """The error for a run that failed although its input was valid, as when a worker is killed.

    The command line prints its message and exits with status 3.
    """


class Note(UserWarning):
    """The warning by which bagrisk's Python functions give the user a remark on their results.

    The command line prints the same remarks as text.
    """


@contextmanager
def in_case(name: str) -> Iterator[None]:
    """Return a context manager that adds a case's `name` to any `UserCodeError` that lacks one."""
    try:
        yield
    except UserCodeError as error:
        raise UserCodeError(error.problem, error.case or name) from error.__cause__


def suggestion(word: str, choices: Iterable[str]) -> str:
    """Return " (did you mean X?)" for the choice X nearest to `word`; or "" if none is near."""
    folded = {choice.casefold(): choice for choice in choices}
    nearest = get_close_matches(word.casefold(), folded, n=1)
    return f" (did you mean {folded[nearest[0]]}?)" if nearest else ""


def excerpt(text: str) -> str:
    """Return a user's text in quotes, cut to 40 characters, for use in a message."""
    return repr(text if len(text) <= 40 else text[:37] + "...")


def size_in_words(count: float) -> str:
    """Return a number of bytes as text for a message, such as "250 MB" or "1.5 GB"."""
    return f"{count / 1e9:,.1f} GB" if count >= 1e9 else f"{count / 1e6:.0f} MB"


def duration_in_words(seconds: float) -> str:
    """Return a number of seconds as rounded text for a message, such as "3 hours"."""
    for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{seconds / size:,.0f} {unit}"
    return f"{seconds:.0f} seconds" if seconds >= 2 else "a second"

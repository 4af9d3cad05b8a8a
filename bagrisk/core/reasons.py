"""The reasons why a number or a verdict is missing, as values that code can compare.

`reports/reasons.py` puts them into words.
"""

from dataclasses import dataclass
from enum import Enum, auto


class Cause(Enum):
    """The kinds of reason why a number or a verdict is missing.

    Calling a cause with its details makes a `Reason`. Code branches on causes, never on messages.
    """

    # The theory, or the fit itself.
    REFUSED_BY_THEORY = auto()
    NOT_IN_THEORY = auto()
    NOT_IN_SIMULATION = auto()
    NOT_IN_BEST_FIT = auto()
    NOT_LINEAR = auto()
    FAILED = auto()
    AT_THRESHOLD = auto()
    ROUNDS_TO_THRESHOLD = auto()
    ROUNDS_TO_THRESHOLD_AT_THIS_N = auto()
    # The replicates' mean.
    INFINITE_MEAN = auto()
    INFINITE_ERROR = auto()
    TOO_NEAR_THRESHOLD = auto()
    NEGATIVE_MEAN = auto()
    DOMINATED = auto()
    RARE_OUTLIERS = auto()
    RARE_EVENT = auto()
    # The first look.
    NEEDS_WITHIN = auto()
    NEEDS_ROWS = auto()
    NEEDS_ROWS_AND_REPS = auto()
    NEEDS_REPS = auto()
    NEEDS_ANY_MORE_REPS = auto()
    ONE_REPLICATE = auto()
    TOO_MUCH_SCATTER = auto()
    SECOND_LOOK = auto()
    # A refinement.
    NEEDS_BUDGET = auto()
    NEEDS_SIZE = auto()
    TOO_LARGE = auto()
    LACKING_AT_SIZE = auto()
    POWER_LAW = auto()
    NO_LINE = auto()
    UNCONFIRMED_LINE = auto()
    FEATURES_MISS_LIMIT = auto()
    DIFFERS_IN_LIMIT = auto()
    DIFFERS_AT_SIZE = auto()
    SEVERAL = auto()

    def __call__(self, *details: object) -> "Reason":
        return Reason(self, details)


@dataclass(frozen=True)
class Reason:
    """The reason why a number or a verdict is missing, or why a verdict is `disagree`.

    It has a `cause`, and the `details` that its message needs: names, numbers, or other reasons.
    """

    cause: Cause
    details: tuple[object, ...] = ()


@dataclass(frozen=True)
class Refusal:
    """A theory's reason for giving no number: the `setting` at fault, and the `problem` in words.

    A theory writes its own message, so that adding a theory takes only one file.
    """

    setting: str
    problem: str

    @property
    def reason(self) -> Reason:
        return Cause.REFUSED_BY_THEORY(self.problem)


def joined(*reasons: Reason | None) -> Reason | None:
    """Return the distinct `reasons` combined into one, skipping None; or None if there are none."""
    given = tuple(dict.fromkeys(filter(None, reasons)))
    return Cause.SEVERAL(*given) if len(given) > 1 else next(iter(given), None)

"""What a learner must supply. Every default is the safe one, and each shortcut is opt-in."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np
from numpy.random import Generator

from bagrisk.core.arrays import Array
from bagrisk.core.fields import changed_fields
from bagrisk.ensembles.bag import Bag
from bagrisk.learners.predictor import LeftOut, Linear, Predictor
from bagrisk.linalg.design import Design

OPERATIONS_PER_CALL = 2e7  # of a Python function that fits, in floating-point operations


class Workload(NamedTuple):
    """So many `members`, each fitted to `rows` of the n rows and `columns` of the d columns."""

    n: int
    d: int
    rows: float
    columns: float
    members: int
    responses: int
    column_variance: float = 1.0


@dataclass(frozen=True)
class Learner(ABC):
    """A way to fit one member. A field takes the setting of its name, and enters the cache's keys.

    Attributes
    ----------
    is_linear : whether the fit is linear in y. With None, each replicate tests that.
    ignores_rotations : whether a member is linear in x, and turns with the columns of X.
    is_deterministic : whether members with the same bag are the same.
    has_leverages : whether it has `left_out`.
    needs_labels : whether y must be ±1.
    needs_minimiser : whether a problem without a unique solution has no fit.
    penalties : the names of the fields that `along` takes.
    batch : how many members are solved together, and so change each other's last digits.
    cost : `known` if `operations` is right, `counted` if the solver counts its steps in
        `work.py`, or else `timed`.
    """

    is_linear: ClassVar[bool | None] = None
    ignores_rotations: ClassVar[bool] = False
    is_deterministic: ClassVar[bool] = False
    has_leverages: ClassVar[bool] = False
    needs_minimiser: ClassVar[bool] = False
    penalties: ClassVar[tuple[str, ...]] = ()
    batch: ClassVar[int] = 1
    cost: ClassVar[Literal["known", "counted", "timed"]] = "timed"

    @abstractmethod
    def fit(
        self, design: Design, responses: Array, bags: Iterable[Bag], rng: Generator
    ) -> Iterator[Predictor]:
        """A member for each bag, fitted to X of shape (n, d) and each column of Y, (n, k)."""

    def fit_ensembles(
        self, design: Design, responses: Array, bags: Iterable[Bag], sizes: Collection[int]
    ) -> Mapping[int, Predictor] | None:
        """For each size B, the mean of the first B members; or None, if there is no shortcut."""
        return None

    def left_out(self, design: Design, responses: Array, bag: Bag) -> LeftOut:
        """A member's leverages, and its residuals with each row's weight set to 0 in turn."""
        raise NotImplementedError

    def along(self, name: str, values: tuple[float, ...]) -> "Learner":
        """Return a *path*: a learner that fits at all those ascending values of the named penalty.

        Its members have the L fits of the first response side by side, then those of the second,
        and so on. If it `has_leverages`, it has the fields `finds_slack` and `leaves_out`, which
        make its members come with their `left_out`.
        """
        raise NotImplementedError

    @property
    def fits(self) -> int:
        """The number of fits to each response, which is 1 for all but a path."""
        return 1

    @property
    def needs_labels(self) -> bool:
        return False

    @property
    def may_give_log_odds(self) -> bool:
        """Whether its score for labels may be read as log odds. One of unknown kind may be."""
        return self.needs_labels or self.is_linear is None

    @property
    def is_robust(self) -> bool | None:
        """Whether one row's noise has a bounded effect on the fit. None if that is not known."""
        return None

    def non_default_settings(self) -> dict[str, Any]:
        """The settings in which it differs from least squares, which a theory must understand."""
        return {"member": self} | changed_fields(self)

    def simplified(self) -> "Learner":
        """The simplest learner that gives the same fit."""
        return self

    def operations(self, load: Workload) -> float:
        """A rough count of the work. By default, a least-squares solve for each response."""
        each = OPERATIONS_PER_CALL + 10 * load.n * load.d * min(load.n, load.d)
        return load.members * load.responses * each

    def operations_by_deletion(self, load: Workload) -> float:
        """Return the work for bags that have all the columns, and rows of weight 0 or 1."""
        return self.operations(load)

    def peak_numbers(self, load: Workload) -> float:
        """About how many numbers it holds at once, beyond X and its Gram matrix."""
        problems = min(load.members, self.batch) * load.responses
        return 5 * load.n * load.d + 16 * problems * (load.n + load.d)


class MemberByMember(Learner):
    """A learner that shares no work among its members. An empty bag predicts 0."""

    @abstractmethod
    def fit_member(self, x: Array, y: Array, weights: Array, rng: Generator) -> Predictor:
        """One member, from x of shape (n, d), y of shape (n, k), and weights that may be 0."""

    def fit(
        self, design: Design, responses: Array, bags: Iterable[Bag], rng: Generator
    ) -> Iterator[Predictor]:
        for bag in bags:
            x, y, weights = bag.view(design.matrix, responses)
            if weights.any() and x.size:
                yield self.fit_member(x, y, weights, rng).on_all_columns(bag, design.d)
            else:
                yield Linear(np.zeros((design.d, y.shape[1])))

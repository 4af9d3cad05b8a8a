"""The base class of the learners, which are the ways to fit one member of an ensemble.

A subclass must supply `fit`. Every default is the safe one, and each shortcut is opt-in.
"""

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
    """The size of a fitting job, from which a learner estimates its time and its memory.

    Attributes
    ----------
    n, d : the numbers of rows and of columns in the training data.
    rows, columns : how many of those rows and columns each member is fitted to.
    members : the number of members to fit.
    responses : the number of response vectors that each member is fitted to.
    column_variance : the variance of a column, against which a penalty is strong or weak.
    """

    n: int
    d: int
    rows: float
    columns: float
    members: int
    responses: int
    column_variance: float = 1.0


@dataclass(frozen=True)
class Learner(ABC):
    """A way to fit one member of an ensemble.

    Each field of a subclass is filled from the setting of the same name, and is part of the keys
    under which results are cached.

    Attributes
    ----------
    is_linear : whether the fit is linear in y. With None, each replicate tests for linearity.
    ignores_rotations : whether a member is linear in x, and rotating the columns of X only rotates
        its coefficients.
    is_deterministic : whether two members with the same bag have the same fit.
    has_leverages : whether the learner implements `left_out`.
    needs_labels : whether y must be ±1.
    needs_minimiser : whether a problem without a unique solution has no fit.
    penalties : the names of the penalty fields that `along` accepts.
    batch : how many members are solved together, and so change each other's last digits.
    cost : how the time of a fit is estimated. It is `known` if `operations` is right, `counted` if
        the solver counts its steps in `work.py`, or else `timed`.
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
        """Fit one member to each bag, and yield the members in the order of the bags.

        Parameters
        ----------
        design : the training rows X, of shape (n, d).
        responses : Y, of shape (n, k). Each member is fitted to all k columns.
        bags : the rows, weights and columns that each member sees.
        rng : the generator for any random draws that the fit makes.
        """

    def fit_ensembles(
        self, design: Design, responses: Array, bags: Iterable[Bag], sizes: Collection[int]
    ) -> Mapping[int, Predictor] | None:
        """Return the mean of the first B members, for each ensemble size B in `sizes`.

        This is an optional shortcut. A learner without one returns None, and its members then come
        one by one from `fit`.
        """
        return None

    def left_out(self, design: Design, responses: Array, bag: Bag) -> LeftOut:
        """Return one member's leave-one-out residuals, and the mean of 1 − leverage over the rows.

        A row's leave-one-out residual comes from the fit with that row's weight set to 0. Only a
        learner that `has_leverages` implements this method.
        """
        raise NotImplementedError

    def along(self, name: str, values: tuple[float, ...]) -> "Learner":
        """Return a learner that fits at all the ascending `values` of the penalty called `name`.

        Such a learner is a *path*. With L values, each of its members holds the L fits to the first
        response side by side, then the L fits to the second, and so on. A path that `has_leverages`
        has two switches: with `finds_slack` its members come with their mean of 1 − leverage, and
        with `leaves_out` also with their leave-one-out residuals.
        """
        raise NotImplementedError

    @property
    def fits(self) -> int:
        """The number of fits to each response: one for each penalty of a path, and otherwise 1."""
        return 1

    @property
    def needs_labels(self) -> bool:
        return False

    @property
    def may_give_log_odds(self) -> bool:
        """True if, for responses y = ±1, a member's score may be read as the log odds of y = 1.

        That holds for a learner that requires such responses. It is also assumed of a learner that
        does not declare whether it is linear in y.
        """
        return self.needs_labels or self.is_linear is None

    @property
    def is_robust(self) -> bool | None:
        """Whether one row's noise has a bounded effect on the fit. None if that is not known."""
        return None

    def non_default_settings(self) -> dict[str, Any]:
        """Return the settings in which the learner differs from plain least squares, by name.

        A theory applies to the learner only if it understands all of them.
        """
        return {"member": self} | changed_fields(self)

    def simplified(self) -> "Learner":
        """Return the simplest learner that gives the same fit as this learner."""
        return self

    def operations(self, load: Workload) -> float:
        """Return a rough count of the floating-point operations that the workload takes.

        The default counts one least-squares solve for each member and each response.
        """
        each = OPERATIONS_PER_CALL + 10 * load.n * load.d * min(load.n, load.d)
        return load.members * load.responses * each

    def operations_by_deletion(self, load: Workload) -> float:
        """Return a rough count of floating-point operations for a workload of plain subsamples.

        Such bags have all the columns, and row weights of 0 or 1. A learner may fit them more
        cheaply than other bags, by deleting rows from the fit on all rows.
        """
        return self.operations(load)

    def peak_numbers(self, load: Workload) -> float:
        """Return about how many numbers the fit keeps in memory, beyond X and its Gram matrix."""
        problems = min(load.members, self.batch) * load.responses
        return 5 * load.n * load.d + 16 * problems * (load.n + load.d)


class MemberByMember(Learner):
    """A base class for learners that fit each member separately, and share no work among them.

    A subclass supplies `fit_member`. A member whose bag is empty predicts 0.
    """

    @abstractmethod
    def fit_member(self, x: Array, y: Array, weights: Array, rng: Generator) -> Predictor:
        """Return one member, fitted to the data as its bag sees them.

        Parameters
        ----------
        x : the rows, on the bag's own columns, of shape (rows, columns).
        y : the k responses, of shape (rows, k).
        weights : the weight of each row. Some may be 0.
        rng : the generator for any random draws that the fit makes.
        """

    def fit(
        self, design: Design, responses: Array, bags: Iterable[Bag], rng: Generator
    ) -> Iterator[Predictor]:
        for bag in bags:
            x, y, weights = bag.view(design.matrix, responses)
            if weights.any() and x.size:
                yield self.fit_member(x, y, weights, rng).on_all_columns(bag, design.d)
            else:
                yield Linear(np.zeros((design.d, y.shape[1])))

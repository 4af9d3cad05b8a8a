"""What a member minimises, where that is not least squares with a ridge penalty."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator

from numpy.random import Generator

from bagrisk.core.arrays import Array
from bagrisk.ensembles.bag import Member


class Objective(ABC):
    """It supplies its own solver, which need not be linear in y or blind to X's coordinates.

    A subclass is a frozen dataclass, so that its fields enter the cache's keys.
    """

    @property
    def has_intercept(self) -> bool:
        return False

    @abstractmethod
    def solve(
        self,
        features: Array,
        responses: Array,
        members: Iterable[Member],
        ridge: float,
        rng: Generator,
    ) -> Iterator[Array]:
        """Each member's coefficients, of shape (d, k), for X (n, d) and the k responses (n, k).

        An intercept is one more row, at the end. `rng` is for a solver that draws at random.
        """

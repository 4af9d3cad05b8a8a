"""How a replicate divides a table into the rows that it trains on and those that test it."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from bagrisk.core.arrays import Frozen, Indices

TESTED_SHARE = 0.1  # of a series: the length of the run that follows the training rows


class Split(ABC):
    """A way to draw n training rows from a table's N, and to choose test rows among the rest.

    Attributes
    ----------
    usual_share : the largest n/N that leaves enough test rows for a useful estimate of the error.
    test_rows_in_words : a phrase that names the test rows in a message, such as "other groups".
    """

    usual_share: ClassVar[float]
    test_rows_in_words: ClassVar[str]

    @abstractmethod
    def draw(self, rng: Generator, rows: int, n: int) -> tuple[Indices, Indices]:
        """Return the indices of n training rows and of the test rows, in a table of `rows` rows.

        The test rows are in random order, so the first few are a fair sample of them.
        """

    @abstractmethod
    def most_training_rows(self, rows: int) -> int:
        """Return the largest n that always leaves a row to test on, in a table of `rows` rows."""

    def tested_rows(self, rows: int, n: int) -> int:
        """Return about how many of a table's `rows` rows test one fit to n training rows."""
        return rows - n

    def ever_tested(self, rows: int, n: int) -> int:
        """Return how many of a table's `rows` rows can be test rows, over all draws of n rows."""
        return rows


@dataclass(frozen=True)
class RandomRows(Split):
    """A split that trains on n rows chosen at random, and tests on all the others."""

    usual_share, test_rows_in_words = 0.9, "the others"

    def draw(self, rng: Generator, rows: int, n: int) -> tuple[Indices, Indices]:
        order = rng.permutation(rows)
        return order[:n], order[n:][::-1]  # from the far end, so that every n shares test rows

    def most_training_rows(self, rows: int) -> int:
        return rows - 1


@dataclass(frozen=True)
class WholeGroups(Split):
    """A split that trains on whole random groups until it has n rows, and tests on other groups.

    The last group is cut to make n rows exactly, and what is left of it is not tested.

    Attributes
    ----------
    labels : each row's group, numbered from 0.
    for_kernel : whether the groups matter only to a kernel, and leak nothing to a linear model.
    """

    labels: Frozen
    for_kernel: bool = field(default=False, repr=False)
    usual_share, test_rows_in_words = 0.85, "other groups"

    def draw(self, rng: Generator, rows: int, n: int) -> tuple[Indices, Indices]:
        labels = self.labels.array.astype(np.intp)
        turns = rng.permutation(labels.max() + 1)[labels]
        shuffled = rng.permutation(rows)
        training = shuffled[np.argsort(turns[shuffled], kind="stable")[:n]]
        return training, shuffled[turns[shuffled] > turns[training[-1]]]

    def most_training_rows(self, rows: int) -> int:
        return rows - int(np.bincount(self.labels.array.astype(np.intp)).max())


@dataclass(frozen=True)
class ConsecutiveRows(Split):
    """A split for a time series: n consecutive training rows, from a random start.

    The test rows are the tenth of the table that follows them. The rows are sorted by their
    `times`, and a row that shares its time with a training row is not tested.
    """

    times: Frozen
    usual_share, test_rows_in_words = 0.7, "the rows that follow"

    def draw(self, rng: Generator, rows: int, n: int) -> tuple[Indices, Indices]:
        times, last_end = self.times.array, max(self.most_training_rows(rows), n)
        end = n + math.floor(rng.random() * (last_end - n + 1))
        later = int(np.searchsorted(times, times[end - 1], side="right"))
        run = np.arange(later, min(later + self._run_length(rows), rows))
        return np.arange(end - n, end), rng.permutation(run)

    def most_training_rows(self, rows: int) -> int:
        times = self.times.array
        return int(np.searchsorted(times, times[rows - self._run_length(rows)]))

    def tested_rows(self, rows: int, n: int) -> int:
        return self._run_length(rows)

    def ever_tested(self, rows: int, n: int) -> int:
        return rows - n

    def _run_length(self, rows: int) -> int:
        return max(math.floor(TESTED_SHARE * rows), 1)


RANDOM_ROWS = RandomRows()

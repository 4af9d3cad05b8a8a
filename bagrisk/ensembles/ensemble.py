"""`Ensemble`, which says how many members are averaged, and draws each one's rows and columns."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from bagrisk.core.fields import changed_fields
from bagrisk.core.streams import Streams
from bagrisk.ensembles.bag import Bag
from bagrisk.ensembles.column_samplings import COLUMN_SAMPLINGS, DENSE
from bagrisk.ensembles.samplings import Sampling
from bagrisk.ensembles.weight_laws import WeightLaw


@dataclass(frozen=True)
class Ensemble:
    """An ensemble's design: how many members are averaged, and how each draws its bag.

    Attributes
    ----------
    sampling : how a member draws its rows.
    bags : the number of members, which may be infinite.
    column_share : the share of the columns that a member takes.
    column_sampling : how a member draws its columns, as a name in `COLUMN_SAMPLINGS`.
    """

    sampling: Sampling
    bags: float = 1
    column_share: float = 1.0
    column_sampling: str = "subsample"

    @cached_property
    def law(self) -> WeightLaw:
        """The distribution of a training row's weight in one member, as n grows."""
        return self.sampling.law()

    @property
    def theta(self) -> float:
        """The share of the rows in a bag, in the limit."""
        return self.law.theta

    @property
    def has_own_columns(self) -> bool:
        """Whether each member takes its own subset or sketch of the columns.

        A mere rotation of all the columns does not count.
        """
        return self.column_share < 1 or self.column_sampling == "gaussian"

    @property
    def mixes_columns(self) -> bool:
        """Whether a member's columns are a dense sketch, and not some of the real ones."""
        return self.has_own_columns and self.column_sampling in DENSE

    @property
    def has_equal_bags(self) -> bool:
        """Whether all members see the same data.

        To be safe, it is False if any field but `sampling`, `bags` and `column_sampling` differs
        from its default.
        """
        is_plain = changed_fields(self).keys() <= {"bags", "column_sampling"}
        return is_plain and not self.has_own_columns and self.sampling.is_constant()

    def at_size(self, n: int, d: int) -> "Ensemble":
        """Return the ensemble with θ and α rounded to whole counts of n rows and d columns."""
        share = self.column_share
        if share < 1 and self.column_sampling != "bernoulli":
            share = round(share * d) / d
        return replace(self, sampling=self.sampling.at_size(n), column_share=share)

    def size_variance(self, n: int, theta: float, d: int) -> float:
        """Return the variance of a bag's number of rows, plus that of its number of columns.

        The bag holds a share `theta` of n rows on average, and draws its columns from d.
        """
        share = self.column_share
        of_columns = d * share * (1 - share) if self.column_sampling == "bernoulli" else 0.0
        return self.sampling.size_variance(n, theta) + of_columns

    def draw(self, streams: Streams, n: int, d: int) -> Iterator[Bag]:
        """Return an endless iterator of bags. An ensemble of B members takes the first B."""
        return self.with_columns(self.draw_rows(streams, n), streams, d)

    def draw_rows(self, streams: Streams, n: int) -> Iterator[Bag]:
        rng = streams.named("members", n, self.sampling.stream_name)
        while True:
            yield self.sampling.bag(rng, n)

    def with_columns(self, bags: Iterable[Bag], streams: Streams, d: int) -> Iterator[Bag]:
        """Yield each of `bags`, with a random subset or sketch of the d columns added to it.

        The columns are drawn independently of the bag's rows. If the ensemble's members use all
        the columns, the bags are yielded unchanged.
        """
        if not self.has_own_columns:
            yield from bags
            return
        rng = streams.named("own columns", d, self.column_sampling)
        for bag in bags:
            own: Any = COLUMN_SAMPLINGS[self.column_sampling](rng, d, self.column_share)
            if self.mixes_columns:
                yield replace(bag, column_sketch=own)
            else:
                yield replace(bag, columns=own)

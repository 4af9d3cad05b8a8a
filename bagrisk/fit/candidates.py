"""`Candidate`, one bagged ridge estimator that `fit` may choose, and `Search`, a grid of them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import product

from bagrisk.core.errors import SettingError
from bagrisk.ensembles.samplings import SAMPLINGS, Discrete, Sampling, named_sampling

THETAS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1.0)
BOOTSTRAP_THETA = 1 - 1 / math.e
TALL, LARGE = 5, 2e6  # rows for each feature; and rows times features squared


@dataclass(frozen=True)
class Candidate:
    """One bagged ridge estimator that the `fit` command may choose.

    Attributes
    ----------
    sampling : how a member's rows are drawn: a sampling's name, or a discrete law of weights.
    theta : the share of the rows that get a weight above 0.
    ridge : the ridge penalty λ.
    bags : the number of members.
    standardize : whether the columns are standardised before the fit.
    column_share : the random share of the columns that each member takes. It takes at least one.
    """

    sampling: str | Discrete
    theta: float
    ridge: float
    bags: int
    standardize: bool = False
    column_share: float = 1.0

    @property
    def drawn_by(self) -> Sampling:
        return _sampling(self.sampling, self.theta)


@dataclass(frozen=True)
class Search:
    """The grid of candidate estimators that the `fit` command tries.

    With neither `thetas` nor `ridges`, the search is automatic: it tries a grid of the share of
    rows θ, and plain ridge at many penalties. Each candidate is tried on the raw columns and on
    standardised ones, unless `standardize` says which.
    """

    thetas: Sequence[float] | None = None
    ridges: Sequence[float] | None = None
    bags: Sequence[int] = (50,)
    samplings: Sequence[str | Discrete] = ("subsample",)
    seed: int = 0
    intercept: bool = True
    standardize: bool | None = None
    column_shares: Sequence[float] = (1.0,)
    skips_bags: bool = False

    def suited_to(self, rows: int, features: int) -> "Search":
        """Return the search to use on a table with these numbers of `rows` and `features`.

        On a large and tall table, the default search skips the bagged candidates. Most of them
        would be least squares again, and the rest a noisy ridge, at great cost.
        """
        is_default = self == Search(
            seed=self.seed, intercept=self.intercept, standardize=self.standardize
        )
        is_tall = rows >= TALL * features and rows * features**2 >= LARGE
        return replace(self, skips_bags=True) if is_default and is_tall else self

    @property
    def is_automatic(self) -> bool:
        return self.thetas is None and self.ridges is None

    @property
    def scalings(self) -> list[bool]:
        return [False, True] if self.standardize is None else [self.standardize]

    def candidates(self, groups: int, standardize: bool) -> list[Candidate]:
        """Return a candidate for each combination of the search's settings, without repeats.

        `groups` is the number of groups of rows in the table, and `standardize` is given to every
        candidate. The unbagged ridge fits that an automatic search also tries are not included, as
        their penalties depend on the data.
        """
        found = []
        grids = self.column_shares, self.samplings, self.ridges or [0.0], self.bags
        for share, sampling, ridge, bags in product(*grids):
            for theta in self._thetas(sampling, groups):
                drawn_by = _sampling(sampling, theta)
                size = 1 if drawn_by.is_constant() and share == 1 else bags
                found.append(
                    Candidate(sampling, drawn_by.law().theta, ridge, size, standardize, share)
                )
        return list(dict.fromkeys(found))

    def _thetas(self, sampling: str | Discrete, groups: int) -> Sequence[float]:
        of_rows = [name for name, kind in SAMPLINGS.items() if not kind.mixes_rows]
        if isinstance(sampling, str) and sampling not in of_rows:
            raise SettingError(
                "sampling",
                f"{sampling!r} has no leave-one-out error; give one of {', '.join(of_rows)}",
            )
        if not isinstance(sampling, str) or not SAMPLINGS[sampling].takes_theta:
            return [1.0]
        largest = SAMPLINGS[sampling].largest_theta
        if not self.is_automatic:
            return self.thetas or [1.0 if largest == 1 else BOOTSTRAP_THETA]
        if self.skips_bags:
            return [1.0]
        # One θ for each size of bag. A bag of one group would have none left to predict it from.
        by_size = {round(theta * groups): theta for theta in THETAS if theta <= largest}
        return [theta for size, theta in by_size.items() if size >= min(2, groups)]


def _sampling(sampling: str | Discrete, theta: float) -> Sampling:
    return named_sampling(sampling, theta) if isinstance(sampling, str) else sampling

"""The estimators that a fit chooses among."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from bagrisk.errors import SettingError
from bagrisk.model.samplings import SAMPLINGS, Discrete, Sampling, named_sampling

THETAS = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 1.0)
ROW_SAMPLINGS = [name for name, kind in SAMPLINGS.items() if not kind.mixes_rows]


@dataclass(frozen=True)
class Candidate:
    """`bags` members from a sampling, which is a name or a discrete law, at the penalty λ."""

    sampling: str | Discrete
    theta: float
    ridge: float
    bags: int

    @property
    def drawn_by(self) -> Sampling:
        return _sampling(self.sampling, self.theta)


@dataclass(frozen=True)
class Search:
    """What to try. With neither `thetas` nor `ridges`: a grid of θ, and plain ridge."""

    thetas: Sequence[float] | None = None
    ridges: Sequence[float] | None = None
    bags: Sequence[int] = (50,)
    samplings: Sequence[str | Discrete] = ("subsample",)
    seed: int = 0
    intercept: bool = True
    standardize: bool = False

    @property
    def is_automatic(self) -> bool:
        return self.thetas is None and self.ridges is None

    def candidates(self, n: int) -> list[Candidate]:
        """All but the automatic search's plain ridges, whose grid depends on the data."""
        found = []
        for sampling, ridge, bags in product(self.samplings, self.ridges or [0.0], self.bags):
            for theta in self._thetas(sampling, n):
                drawn_by = _sampling(sampling, theta)
                size = 1 if drawn_by.is_constant() else bags
                found.append(Candidate(sampling, drawn_by.law().theta, ridge, size))
        return list(dict.fromkeys(found))

    def _thetas(self, sampling: str | Discrete, n: int) -> Sequence[float]:
        if isinstance(sampling, str) and sampling not in ROW_SAMPLINGS:
            raise SettingError(
                "sampling",
                f"{sampling!r} has no leave-one-out error; give one of {', '.join(ROW_SAMPLINGS)}",
            )
        if not isinstance(sampling, str) or not SAMPLINGS[sampling].takes_theta:
            return [1.0]
        if not self.is_automatic:
            return self.thetas or [1.0]
        # One θ for each size of bag. A bag of one row would have none left to predict it from.
        largest = SAMPLINGS[sampling].largest_theta
        by_size = {round(theta * n): theta for theta in THETAS if theta <= largest}
        return [theta for size, theta in by_size.items() if size >= min(2, n)]


def _sampling(sampling: str | Discrete, theta: float) -> Sampling:
    return named_sampling(sampling, theta) if isinstance(sampling, str) else sampling

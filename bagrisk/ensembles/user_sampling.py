"""A user's own sampling, with its results checked."""

import math
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.random import Generator

from bagrisk.core.arrays import Array
from bagrisk.core.streams import borrowed_global_generators, seed_global_generators
from bagrisk.core.user_code import UserCode
from bagrisk.ensembles.samplings import Sampling
from bagrisk.ensembles.weight_laws import WeightLaw


@dataclass(frozen=True)
class UserSampling(Sampling):
    """A wrapper that runs a user's own `Sampling`, and checks what it returns.

    Attributes
    ----------
    code : the user's subclass of `Sampling`, or an instance of one.
    theta : the share of rows to pass to the subclass's constructor, or None if it takes none.
    rows : the number of training rows to round the sampling to, or None for no rounding.
    """

    may_be_skewed = True
    code: UserCode
    theta: float | None
    rows: int | None = None

    def __post_init__(self) -> None:
        thing = self.code.thing
        if not issubclass(thing if isinstance(thing, type) else type(thing), Sampling):
            raise self.code.error("a sampling must be a subclass of bagrisk.Sampling")

    def __getstate__(self) -> dict[str, Any]:
        return {"code": self.code, "theta": self.theta, "rows": self.rows}

    @cached_property
    def _own(self) -> Sampling:
        own = self.code.thing
        if isinstance(own, type):
            own = self.code.run(*([] if self.theta is None else [self.theta]))
        return own if self.rows is None else self.code.call(own.at_size, self.rows)

    @property
    def mixes_rows(self) -> bool:  # type: ignore[override]
        return self._own.mixes_rows

    @property
    def largest_theta(self) -> float:  # type: ignore[override]
        return self._own.largest_theta

    @property
    def stream_name(self) -> object:
        return self.code.name, self.theta  # an edit elsewhere in its file leaves the draws alone

    def draw(self, rng: Generator, n: int) -> Array:
        seed = int(deepcopy(rng).integers(2**31))  # from a copy, which leaves rng's draws alone
        with borrowed_global_generators():
            seed_global_generators(seed)
            drawn = self.code.call(self._own.draw, rng, n)
        if deepcopy(rng).integers(2**31) == seed:  # unused, so the next member needs a new seed
            rng.random()
        if self.mixes_rows:
            return self.code.checked(drawn, (-1, n), f"a sketch of {n} columns")
        weights = self.code.checked(drawn, (n,), f"{n} weights")
        if weights.min() < 0:
            raise self.code.error("it drew a negative weight")
        return np.ascontiguousarray(weights)

    def law(self) -> WeightLaw:
        return self._law

    @cached_property
    def _law(self) -> WeightLaw:
        law, what = self.code.call(self._own.law), "bagrisk.weight_law(values, probabilities)"
        if not isinstance(law, WeightLaw):
            raise self.code.error(f"its law must return {what}")
        values = self.code.checked(law.values, (-1,), what)
        chances = self.code.checked(law.probabilities, values.shape, what)
        is_law = (values > 0).all() and (chances >= 0).all() and 0 < law.theta <= 1
        if not is_law or not math.isclose(chances.sum(), law.theta, rel_tol=1e-6):
            raise self.code.error("its law needs weights above 0, whose probabilities add up to θ")
        return WeightLaw(values, chances, law.theta)

    def with_theta(self, theta: float) -> Sampling:
        return replace(self, theta=theta)

    def at_size(self, n: int) -> Sampling:
        return replace(self, rows=n)

    def size_variance(self, n: float, theta: float) -> float:
        return self.code.call(self._own.size_variance, n, theta)

    def is_constant(self) -> bool:
        return False  # its law is only what the user claims

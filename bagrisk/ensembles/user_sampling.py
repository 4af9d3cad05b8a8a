"""A user's own sampling or activation, with its results checked. Both get our theory."""

import math
import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.random import Generator

from bagrisk.core.arrays import Array
from bagrisk.ensembles.samplings import Sampling
from bagrisk.ensembles.weight_laws import WeightLaw
from bagrisk.populations.activations import Activation

if TYPE_CHECKING:
    from bagrisk.core.user_code import UserCode

# Midpoints, so that a kink or a jump at 0 falls between two of them.
GRID = (np.arange(-20_000, 20_000) + 0.5) / 2000
_GLOBAL_GENERATORS = threading.RLock()


def seed_global_generators(seed: int) -> None:
    """Code such as `KFold(shuffle=True)` draws from them. Borrow them first."""
    np.random.seed(seed)  # noqa: NPY002
    random.seed(seed)


@contextmanager
def borrowed_global_generators() -> Iterator[None]:
    """No other thread of ours uses them meanwhile, and the user gets their state back."""
    with _GLOBAL_GENERATORS:
        numpy_state, python_state = np.random.get_state(), random.getstate()  # noqa: NPY002
        try:
            yield
        finally:
            np.random.set_state(numpy_state)  # noqa: NPY002
            random.setstate(python_state)


def checked_array(code: "UserCode", result: Any, shape: tuple[int, ...], what: str) -> Array:
    """The result as finite real numbers of that shape, in which −1 stands for any size."""
    try:
        values = np.asarray(result)
    except ValueError:  # such as the tuple that `lstsq` returns
        values = np.asarray(None)
    if values.dtype.kind not in "biuf":
        raise code.error(f"it returned a {type(result).__name__}, and must return {what}")
    if values.ndim != len(shape) or any(
        s not in (-1, v) for s, v in zip(shape, values.shape, strict=True)
    ):
        raise code.error(f"it returned the shape {values.shape}, and must return {what}")
    if not np.isfinite(values).all():
        raise code.error(f"it returned NaN or infinity, and must return {what}")
    return values.astype(np.float64, copy=False)


@dataclass(frozen=True)
class UserSampling(Sampling):
    """A subclass of `Sampling` at the ratio `theta`, or an instance; as rounded on `rows`."""

    may_be_skewed = True
    code: "UserCode"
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
            own = self.code.call(own, *([] if self.theta is None else [self.theta]))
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
            return checked_array(self.code, drawn, (-1, n), f"a sketch of {n} columns")
        weights = checked_array(self.code, drawn, (n,), f"{n} weights")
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
        values = checked_array(self.code, law.values, (-1,), what)
        chances = checked_array(self.code, law.probabilities, values.shape, what)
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


@dataclass(frozen=True)
class UserActivation(Activation):
    """A function of an array. Its linear part and its remainder are integrated on a fine grid."""

    code: "UserCode"

    def __call__(self, inputs: Array) -> Array:
        outputs = self.code.call(self.code.thing, inputs)
        return checked_array(self.code, outputs, inputs.shape, "an array shaped like its input")

    def split(self, deviations: Array) -> tuple[Array, Array]:
        masses = np.exp(-(GRID**2) / 2)
        masses /= masses.sum()
        slopes, chaos = np.zeros((2, len(deviations)))
        for index, deviation in enumerate(deviations):
            values = self(deviation * GRID)
            if np.ptp(values) == 0:
                raise self.code.error("it is constant on its inputs, and so gives no features")
            values = values - masses @ values
            linear = masses @ (GRID * values)
            remainder = masses @ (values - linear * GRID) ** 2
            slopes[index] = linear / deviation
            chaos[index] = remainder if remainder > 1e-20 * linear**2 else 0.0
        return slopes, chaos

"""Laws, of mean 0 and variance 1, for the independent entries of z in x = Σ^½ z."""

import math
from collections.abc import Callable

from numpy.random import Generator

from bagrisk.core.arrays import Array

Size = tuple[int, int]
STUDENT_DEGREES = 10


def gaussian(rng: Generator, shape: Size) -> Array:
    return rng.standard_normal(shape)


def rademacher(rng: Generator, shape: Size) -> Array:
    return 2.0 * rng.integers(2, size=shape, dtype="int8") - 1.0


def student(rng: Generator, shape: Size) -> Array:
    return rng.standard_t(STUDENT_DEGREES, shape) * math.sqrt(1 - 2 / STUDENT_DEGREES)


ENTRIES: dict[str, Callable[[Generator, Size], Array]] = {
    "gaussian": gaussian,
    "rademacher": rademacher,
    "student": student,
}

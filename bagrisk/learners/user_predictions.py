"""Asking a user's fit for predictions, on real rows and on rows that we make up."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.core.errors import InputError
from bagrisk.core.streams import borrowed_global_generators, seed_global_generators
from bagrisk.core.user_code import UserCode
from bagrisk.learners.predictor import Function


def predicting_by(code: UserCode, function: Callable[[Array], Any], seed: int) -> Function:
    """The member that predicts by a function of the user's code, which is seeded and checked."""

    def predict(rows: Array) -> Array:
        with borrowed_global_generators():
            seed_global_generators(seed)
            predictions = code.call(function, rows.copy())
        if getattr(predictions, "shape", None) == (len(rows), 1):
            predictions = np.ravel(predictions)
        what = f"a prediction for each of {len(rows)} rows"
        return code.checked(predictions, (len(rows),), what)[:, None]

    return Function(predict)


@contextmanager
def probing() -> Iterator[None]:
    """A block that gives a user's code made-up data, and ends in silence if the code fails.

    The code need not take such data: a logarithm takes no negative column.
    """
    with suppress(InputError), warnings.catch_warnings(action="ignore"):
        yield

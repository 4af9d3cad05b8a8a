"""Getting predictions from a user's fitted code, on real rows and on made-up ones."""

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
    """Return a member that predicts by calling `function`, which comes from the user's code.

    Each call seeds the global random generators, and checks for one prediction per row.
    """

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
    """Open a block in which a user's code is tried on made-up data, and may fail in silence.

    An `InputError` ends the block, and warnings are ignored. The code need not accept such data: a
    logarithm, for example, takes no negative column.
    """
    with suppress(InputError), warnings.catch_warnings(action="ignore"):
        yield

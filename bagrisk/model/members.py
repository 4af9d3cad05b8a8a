"""One member of an ensemble: the part of the data that it sees."""

from dataclasses import dataclass

import numpy as np

from bagrisk.model.arrays import Array


@dataclass(frozen=True, eq=False)
class Member:
    """Row `weights` of shape (n,), or a `sketch` S of shape (m, n) that mixes the rows."""

    weights: Array | None = None
    sketch: Array | None = None

    def view(self, features: Array, responses: Array) -> tuple[Array, Array, Array]:
        """X, Y and the row weights, as the member's own loss has them."""
        if self.sketch is None:
            assert self.weights is not None
            return features, responses, self.weights
        return self.sketch @ features, self.sketch @ responses, np.ones(len(self.sketch))

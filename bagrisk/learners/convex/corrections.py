"""Convex problems near rough solutions, where products in single precision are accurate."""

from dataclasses import dataclass, field, fields
from typing import Any, NamedTuple

import numpy as np

from bagrisk.core.arrays import Array, Indices
from bagrisk.learners.convex.problem import Problems


class Anchors(NamedTuple):
    """A rough solution b of each problem, with its scores Xb, its rows' factors g, and Xᵀg."""

    coefficients: Array
    scores: Array
    row_gradients: Array
    sums: Array


@dataclass(frozen=True, eq=False)
class Corrections(Problems):
    """Convex problems whose products with X are exact at the `anchors`, and nearly so beside them.

    Only the difference from an anchor is multiplied by the `features`, which are in single
    precision. That difference is small, so seven digits of it are plenty.
    """

    anchors: Anchors = field(kw_only=True)

    @classmethod
    def of(cls, problems: Problems, rough: Array, single: Array) -> "Corrections":
        """Return the `problems`, anchored at `rough` solutions. `single` is their X, rounded."""
        scores = problems.scores(rough)
        factors = problems.row_gradients(scores)
        anchors = Anchors(rough, scores, factors, problems.summed_rows(factors))
        given = {each.name: getattr(problems, each.name) for each in fields(problems)}
        given["features"] = single
        return cls(**given, anchors=anchors)

    def _own_parts(self, which: Indices) -> dict[str, Any]:
        anchors = Anchors(*(part[which] for part in self.anchors))
        return super()._own_parts(which) | {"anchors": anchors}

    def scores(self, coefficients: Array) -> Array:
        moves = (coefficients - self.anchors.coefficients).astype(np.float32)
        return self.anchors.scores + moves @ self.features.T

    def summed_rows(self, factors: Array) -> Array:
        changes = (factors - self.anchors.row_gradients).astype(np.float32)
        return self.anchors.sums + changes @ self.features

"""Keeping a series visible where later ones lie on top of it.

A hidden stretch of a curve is drawn wider, and a hidden marker larger, so that each shows around
the next. Everything here is in shares of the axes' width and height.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

CURVES_TOUCH, MARKERS_TOUCH = 0.004, 0.012
SHORTEST_STRETCH = 0.06  # curves that meet for less only cross
DEEPEST = 3


def curve_depths(curve: Any, later: Sequence[Any]) -> Any:
    """For each point (x, y) of a curve, how many of the `later` curves hide it."""
    depths = np.zeros(len(curve), dtype=int)
    for other in (other for other in later if len(other) > 1):
        with np.errstate(invalid="ignore"):
            heights = np.interp(curve[:, 0], other[:, 0], other[:, 1], left=np.nan, right=np.nan)
            is_hidden = np.abs(heights - curve[:, 1]) < CURVES_TOUCH
        edges = np.flatnonzero(np.diff(np.r_[False, is_hidden, False]))
        for start, end in edges.reshape(-1, 2):
            if curve[end - 1, 0] - curve[start, 0] > SHORTEST_STRETCH:
                depths[start:end] += 1
    return np.minimum(depths, DEEPEST)


def marker_depths(points: Any, later: Sequence[Any]) -> Any:
    """The same for markers."""
    depths = np.zeros(len(points), dtype=int)
    for other in later:
        depths += (np.abs(points[:, None] - other[None]) < MARKERS_TOUCH).all(axis=2).any(axis=1)
    return np.minimum(depths, DEEPEST - 1)

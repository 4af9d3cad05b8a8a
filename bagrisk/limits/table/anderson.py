"""Anderson's acceleration of a fixed-point iteration."""

import math
from collections import deque
from collections.abc import Callable

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.core.errors import RunError

MEMORY, MOST_ROUNDS = 8, 250
LARGEST_CORRECTION = 3.0  # in any coordinate; they are logarithms, or of about that scale
STALLED_AT = 1e-5  # rounding may keep an ill-conditioned iteration from doing better than this
PATIENCE = 10  # rounds


def fixed_point(step: Callable[[Array], Array], start: Array, tolerance: float) -> Array:
    """Return the x at which `step(x)` equals x, to `tolerance` in every coordinate.

    This is Anderson's acceleration: each round moves to the mixture of the last few values of
    `step` whose mixed residual is least. An iteration that stalls within `STALLED_AT` is accepted,
    and one that does not converge raises `RunError`.
    """
    point, least, since = start, math.inf, 0
    images: deque[Array] = deque(maxlen=MEMORY + 1)
    residuals: deque[Array] = deque(maxlen=MEMORY + 1)
    for _ in range(MOST_ROUNDS):
        image = step(point)
        size = float(np.abs(image - point).max())
        if not math.isfinite(size):
            break
        least, since = (size, 0) if size < least / 2 else (least, since + 1)
        if size <= tolerance or (size <= STALLED_AT and since >= PATIENCE):
            return image
        images.append(image)
        residuals.append(image - point)
        point = image
        if len(images) > 1:
            changes = np.diff(residuals, axis=0)
            lengths = np.linalg.norm(changes, axis=1) + 1e-300
            changes /= lengths[:, None]
            shares = np.linalg.lstsq(changes @ changes.T, changes @ residuals[-1], rcond=1e-12)[0]
            correction = (shares / lengths) @ np.diff(images, axis=0)
            point = image - correction / max(np.abs(correction).max() / LARGEST_CORRECTION, 1.0)
    raise RunError("its equations do not converge")

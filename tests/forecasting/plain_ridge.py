"""Ridge tuned by leave-one-out, written plainly and with no code of bagrisk's."""

import numpy as np

PENALTIES_PER_ROW = np.geomspace(1e-6, 1e4, 41)


def tuned_ridge(x, y):
    """The slopes and intercept that `StandardScaler` and then `RidgeCV` give, but quicker."""
    n, centre = len(y), x.mean(axis=0)
    scales = np.where(np.ptp(x, axis=0) > 0, x.std(axis=0), np.inf)
    z, centred = (x - centre) / scales, y - y.mean()
    squares, axes = np.linalg.eigh(z.T @ z)
    scores = z @ axes
    inverses = 1 / (squares[:, None] + n * PENALTIES_PER_ROW)
    slopes = inverses * (centred @ scores)[:, None]
    left_out = (centred[:, None] - scores @ slopes) / (1 - 1 / n - scores**2 @ inverses)
    best = axes @ slopes[:, (left_out**2).sum(axis=0).argmin()] / scales
    return best, y.mean() - centre @ best

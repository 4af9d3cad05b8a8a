"""The plugin of the experiment `adaptive-columns`."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def forward_selection(
    X: Array, y: Array, weights: Array, rng: np.random.Generator, steps: int, candidates: float
) -> Array:
    """Return least squares on `steps` columns, which are chosen one by one.

    Each step draws the share `candidates` of the unused columns, and takes the one of those that
    most lowers the training error: Mentch and Zhou, *Randomization as regularization*.
    """
    roots = np.sqrt(weights[weights > 0])
    X, y = roots[:, None] * X[weights > 0], roots * y[weights > 0]
    unexplained, unused, chosen = X.copy(), np.arange(X.shape[1]), []
    for _ in range(min(steps, *X.shape)):
        drawn = rng.permutation(unused)[: max(1, round(candidates * len(unused)))]
        columns = unexplained[:, drawn]
        best = drawn[np.argmax((y @ columns) ** 2 / np.einsum("ij,ij->j", columns, columns))]
        axis = unexplained[:, best] / np.linalg.norm(unexplained[:, best])
        unexplained -= np.outer(axis, axis @ unexplained)
        unused = unused[unused != best]
        chosen.append(best)
    coefficients = np.zeros(X.shape[1])
    coefficients[chosen] = np.linalg.lstsq(X[:, chosen], y)[0]
    return coefficients

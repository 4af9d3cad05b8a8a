"""The estimator, the slow and obvious way."""

import numpy as np


def sketch_of(member):
    return member.sketch if member.weights is None else np.diag(np.sqrt(member.weights))


def slow_coefficients(x, y, members, ridge):
    """An SVD per member, with the penalty as extra rows."""
    n, d = x.shape
    fits = []
    for sketch in map(sketch_of, members):
        rows = np.vstack([sketch @ x, np.sqrt(n * ridge) * np.eye(d)])
        fits.append(np.linalg.lstsq(rows, np.vstack([sketch @ y, np.zeros((d, y.shape[1]))]))[0])
    return np.mean(fits, axis=0)

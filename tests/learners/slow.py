"""The estimator, the slow and obvious way."""

import numpy as np


def sketch_of(member):
    return member.sketch if member.weights is None else np.diag(np.sqrt(member.weights))


def slow_coefficients(x, y, members, ridge):
    """An SVD per member, with the penalty as extra rows."""
    n, d = x.shape
    fits = []
    for member in members:
        sketch, columns = sketch_of(member), member.column_sketch
        if columns is None:
            columns = np.eye(d)[:, slice(None) if member.columns is None else member.columns]
        m = columns.shape[1]
        rows = np.vstack([sketch @ x @ columns, np.sqrt(n * ridge) * np.eye(m)])
        targets = np.vstack([sketch @ y, np.zeros((m, y.shape[1]))])
        fits.append(columns @ np.linalg.lstsq(rows, targets)[0])
    return np.mean(fits, axis=0)

"""Cases whose mean risk at a finite size has a closed form, for Gaussian rows."""

import numpy as np


def one_step(X, y, weights):
    """One step of gradient descent from 0."""
    return X.T @ (weights * y) / weights.sum()


def tall_least_squares(rows, d, sigma):
    """For any Σ, by the mean of an inverse Wishart matrix."""
    return sigma**2 * d / (rows - d - 1)


def wide_least_squares(rows, d, r, sigma):
    """For Σ = I. The fit projects β on a random subspace of that many dimensions."""
    return r**2 * (1 - rows / d) + sigma**2 * rows / (d - rows - 1)


def one_step_risk(eigenvalues, n, rows, bags, r, sigma):
    """The mean of `bags` such steps on subsamples, for a random signal.

    It is a weighted mean of the rows' x·y, which have the mean Σβ and the covariance
    Var(y) Σ + Σββᵀ Σ. Two bags share rows²/n rows on average.
    """
    t, energy = eigenvalues, r**2 / len(eigenvalues)
    scatter = (energy * t.sum() + sigma**2) * (t**2).sum() + energy * (t**3).sum()
    return energy * (t * (t - 1) ** 2).sum() + scatter * (1 / rows / bags + (1 - 1 / bags) / n)


def draw_exact_case(rng):
    """Its settings and its risk. Some are within a few rows of the threshold."""
    n, r, sigma = int(rng.integers(20, 90)), rng.choice([0.5, 1, 3]), rng.choice([0.3, 1])
    rows = int(rng.integers(n // 2, n + 1))
    setting = {"n": n, "r": r, "sigma": sigma, "sampling": "subsample", "theta": rows / n}
    gap, kind = int(rng.choice([3, 5, 8, rows // 2, rows - 1])), rng.integers(3)
    if kind == 0:
        spectrum = np.arange(1.0, rows - gap + 1) ** -rng.uniform(0, 3)
        return setting | {"covariance": spectrum}, tall_least_squares(rows, rows - gap, sigma)
    if kind == 1:
        return setting | {"d": rows + gap}, wide_least_squares(rows, rows + gap, r, sigma)
    spectrum = np.exp(-np.arange(rng.integers(3, 150)) * rng.uniform(0, 0.5))
    bags = int(rng.choice([1, 3, 200]))
    setting |= {"covariance": spectrum, "bags": bags, "member": one_step}
    return setting, one_step_risk(spectrum, n, rows, bags, r, sigma)

"""A response that is not linear in x: y = f(xᵀβ) − E f + ε, for a link f."""

import numpy as np
from numpy.random import Generator

from bagrisk.core.arrays import Array
from bagrisk.populations.activations import Activation
from bagrisk.populations.entries import ENTRIES

# The midpoint rule for a standard normal variable. A kink at 0 falls between two nodes.
NODES = (np.arange(-2000, 2000) + 0.5) / 200
MASSES = np.exp(-(NODES**2) / 2) / np.exp(-(NODES**2) / 2).sum()
HEAVIEST, DRAWS = 16, 20_000


def mean_of_link(link: Activation, weights: Array, entries: str, rng: Generator) -> Array:
    """E f(zᵀw) over a row z of independent `entries`, for each column w of `weights`, (d, k).

    A normal score is integrated. Any other is sampled: its heaviest terms as they are, and the sum
    of the light ones as a normal variable.
    """
    if entries == "gaussian":
        return MASSES @ link(np.outer(NODES, np.linalg.norm(weights, axis=0)))
    heavy, light = np.split(-np.sort(-np.abs(weights), axis=0), [HEAVIEST])
    scores = ENTRIES[entries](rng, (DRAWS, len(heavy))) @ heavy
    scores += np.outer(rng.standard_normal(DRAWS), np.linalg.norm(light, axis=0))
    return (link(scores) + link(-scores)).mean(axis=0) / 2  # every law of entries is symmetric

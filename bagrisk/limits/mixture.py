"""What the limits need to know of a profile and of random features."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.populations.activations import Activation
from bagrisk.populations.covariances import Blocks
from bagrisk.populations.linear_model import LinearModel
from bagrisk.populations.new_rows import common_blocks
from bagrisk.populations.profiles import Profile


@dataclass(frozen=True, eq=False)
class Classes:
    """Classes of rows: their shares π, variances S, and the a and b² of their features."""

    shares: Array  # (classes,)
    variances: Array  # (classes, columns)
    slopes: Array  # a
    chaos: Array  # b²


@dataclass(frozen=True, eq=False)
class Mixture:
    """Training and test classes. The mean ⟨f⟩ over the d columns is `columns @ f`."""

    train: Classes
    test: Classes
    columns: Array
    gamma: float  # d/n
    width: float | None  # m/n

    @property
    def rank(self) -> float:
        """The rank of the features' covariance, divided by n."""
        linear = self.gamma * float(self.columns @ self.train.variances.any(axis=0))
        if self.width is None:
            return linear
        return self.width if self.train.chaos.any() else min(self.width, linear)

    @property
    def effective_coordinates(self) -> float:
        """The least (Σ_j S_cj)²/Σ_j S_cj² over the classes, divided by n."""
        variances = np.vstack([self.train.variances, self.test.variances])
        spread = (variances @ self.columns) ** 2 / (variances**2 @ self.columns)
        return self.gamma * float(spread.min())


@lru_cache(maxsize=8)
def mixture_of(population: LinearModel) -> Mixture:
    """A plain covariance is one class: W is isotropic, so only the eigenvalues matter."""
    features, train, test = population.features, population.profile, population.new_rows
    covariance = population.covariance
    shares: list[tuple[float, ...]] = [(1.0,), (1.0,)]
    if train is not None and isinstance(test, Profile):
        same_tiling = train.tile == test.tile
        tables = [p.pattern.array if same_tiling else p.variances for p in (train, test)]
        columns = np.full(tables[0].shape[1], 1 / tables[0].shape[1])
        shares = [train.shares, test.shares]
    elif isinstance(covariance, Blocks) and test is None:
        tables, columns = [np.array([covariance.values])] * 2, np.array(covariance.shares)
    elif isinstance(covariance, Blocks) and isinstance(test, Blocks):
        own, other, columns = common_blocks(covariance, test)
        tables = [np.take(covariance.values, [own]), np.take(test.values, [other])]
    else:
        tables = [covariance.eigenvalues(population.d)[None, :], population.new_row_law.variances]
        columns = np.full(population.d, 1 / population.d)
    activation = None if features is None else features.activation
    train_classes = _classes(np.array(shares[0]), tables[0], columns, activation)
    test_classes = _classes(np.array(shares[1]), tables[1], columns, activation)
    width = None if features is None else features.width
    return Mixture(train_classes, test_classes, columns, population.gamma, width)


def _classes(
    shares: Array, variances: Array, columns: Array, activation: Activation | None
) -> Classes:
    shares, variances = shares[shares > 0], variances[shares > 0]
    if activation is None:
        return Classes(shares, variances, np.ones(len(shares)), np.zeros(len(shares)))
    return Classes(shares, variances, *activation.split(np.sqrt(variances @ columns)))

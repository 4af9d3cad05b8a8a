"""What the limits need to know of the profiles, the signal and the random features."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.populations.covariances import Blocks
from bagrisk.populations.features import RandomFeatures
from bagrisk.populations.linear_model import LinearModel
from bagrisk.populations.new_rows import common_blocks
from bagrisk.populations.profiles import Profile

LEAST_SINGULAR_VALUE = 1e-13  # of the table of slopes, relative to its largest


@dataclass(frozen=True, eq=False)
class Classes:
    """Classes of rows, or of neurons.

    The slope a_ck of neurons of class k on rows of class c is the dot product of the two classes'
    `vectors`. These are as short as the rank of that table allows.
    """

    shares: Array  # (classes,)
    variances: Array  # (classes, columns)
    vectors: Array  # (classes, rank)


@dataclass(frozen=True, eq=False)
class Rows(Classes):
    """Classes of rows, with the variances that they give each class of neurons."""

    inputs: Array  # τ², of shape (classes, classes of neurons)
    chaos: Array  # b², of the same shape


@dataclass(frozen=True, eq=False)
class Mixture:
    """The classes of training rows, test rows and neurons, on groups of equal columns.

    Without random features there is one class of neurons, with a = 1 and b = 0.
    """

    train: Rows
    test: Rows
    neurons: Classes
    columns: Array  # each group's share of d, so that the mean ⟨f⟩ is `columns @ f`
    energies: Array  # each group's share of ‖β‖²
    gamma: float  # d/n
    width: float | None  # m/n

    @property
    def slopes(self) -> Array:
        """The slopes a_ck on the training classes."""
        return self.train.vectors @ self.neurons.vectors.T

    @property
    def rank(self) -> float:
        """The rank of the features' covariance, divided by n."""
        is_seen = self.train.variances.any(axis=0) & self.neurons.variances.any(axis=0)
        linear = self.gamma * float(self.columns @ is_seen)
        if self.width is None:
            return linear
        width = self.width * float(self.neurons.shares.sum())
        return width if self.train.chaos.any() else min(width, linear)

    @property
    def effective_coordinates(self) -> float:
        """The least (Σ_j S_cj V_kj)²/Σ_j (S_cj V_kj)² over the pairs of classes, divided by n."""
        variances = np.vstack([self.train.variances, self.test.variances])
        inputs = np.vstack([self.train.inputs, self.test.inputs])
        squares = (variances**2 * self.columns) @ self.neurons.variances.T**2
        return self.gamma * float((inputs[inputs > 0] ** 2 / squares[inputs > 0]).min())


class _Columns(NamedTuple):
    """Groups of equal columns. Each field has the groups along its last axis."""

    shares: Array
    energies: Array
    train: Array
    test: Array
    neurons: Array


@lru_cache(maxsize=8)
def mixture_of(population: LinearModel) -> Mixture:
    """Return the population as classes. A plain covariance is one class, in its eigenbasis."""
    features = population.features
    weight_profile = features and features.weight_profile
    if weight_profile:
        columns = _merged(_each_column(population, weight_profile.variances))
    else:
        columns = _by_pattern(population) or _each_column(population, np.ones((1, population.d)))

    train_shares, train = _present(population.profile, columns.train)
    test_shares, test = _present(population.new_rows, columns.test)
    neuron_shares, neurons = _present(weight_profile, columns.neurons)
    # A neuron that is constant on all the training rows takes no part in the fit.
    is_live = ((train * columns.shares) @ neurons.T).any(axis=0)
    neuron_shares, neurons = neuron_shares[is_live], neurons[is_live]

    inputs = np.vstack([train, test]) @ (neurons * columns.shares).T
    slopes, chaos = _split(features, inputs)
    axes, count = _axes(slopes), len(train)
    return Mixture(
        Rows(train_shares, train, slopes[:count] @ axes, inputs[:count], chaos[:count]),
        Rows(test_shares, test, slopes[count:] @ axes, inputs[count:], chaos[count:]),
        Classes(neuron_shares, neurons, axes),
        columns.shares,
        columns.energies,
        population.gamma,
        features.width if features else None,
    )


def _by_pattern(population: LinearModel) -> _Columns | None:
    """Return the columns by blocks, or by one tile of a profile, if the signal allows that."""
    train, test, covariance = population.profile, population.new_rows, population.covariance
    if isinstance(train, Profile) and isinstance(test, Profile):
        if train.tile != test.tile or not population.signal.is_random:
            return None
        ones = np.ones((1, train.d // train.tile))
        shares = ones[0] / ones.size
        return _Columns(shares, shares, train.pattern.array, test.pattern.array, ones)
    test = test or covariance
    if not (isinstance(covariance, Blocks) and isinstance(test, Blocks)):
        return None
    if (energy := population.signal.block_energy(covariance)) is None:
        return None
    own, other, shares = common_blocks(covariance, test)
    energies = np.take(energy, own) * shares / np.take(covariance.shares, own)
    tables = np.take(covariance.values, [own]), np.take(test.values, [other])
    return _Columns(shares, energies, *tables, np.ones((1, len(shares))))


def _each_column(population: LinearModel, neurons: Array) -> _Columns:
    """Return the d columns, each as a group of its own."""
    shares = np.full(population.d, 1 / population.d)
    direction = population.signal.coordinates(population.covariance, population.d)
    energies = shares if direction is None else direction**2
    train, test = population.training_classes.variances, population.new_row_law.variances
    return _Columns(shares, energies, train, test, neurons)


def _merged(columns: _Columns) -> _Columns:
    """Return the columns with one group for all those that have the same variances."""
    tables = columns.train, columns.test, columns.neurons
    _, firsts, labels = np.unique(np.vstack(tables), axis=1, return_index=True, return_inverse=True)
    sums = (np.bincount(labels.ravel(), each) for each in (columns.shares, columns.energies))
    return _Columns(*sums, *(table[:, firsts] for table in tables))


def _present(profile: object, variances: Array) -> tuple[Array, Array]:
    """Return the shares and the variances of the classes whose share is above 0."""
    shares = np.array(profile.shares) if isinstance(profile, Profile) else np.ones(1)
    return shares[shares > 0], variances[shares > 0]


def _split(features: RandomFeatures | None, inputs: Array) -> tuple[Array, Array]:
    """Return the slopes a and the chaos variances b², for inputs of those variances."""
    if features is None:
        return np.ones(inputs.shape), np.zeros(inputs.shape)
    return features.activation.split_table(np.sqrt(inputs))


def _axes(slopes: Array) -> Array:
    """Return orthonormal columns that span the rows of the table of slopes."""
    count = slopes.shape[1]
    if count <= 1:
        return np.eye(count)
    sizes = np.abs(slopes).max(axis=1, keepdims=True)
    _, values, axes = np.linalg.svd(slopes / np.where(sizes > 0, sizes, 1), full_matrices=False)
    rank = max(1, int((values > LEAST_SINGULAR_VALUE * values[0]).sum()))
    return np.eye(count) if rank == count else axes[:rank].T

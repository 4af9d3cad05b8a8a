"""A population as a mixture of classes of rows and of neurons, for the theory in `profiled.py`.

It gathers what that theory needs of the profiles, the signal and the random features.
"""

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
    """Classes of rows, or of neurons (random features), each with its own column variances.

    Attributes
    ----------
    shares : shape (classes,). Each class's share of the rows, or of the neurons.
    variances : shape (classes, groups of columns).
    vectors : shape (classes, rank). The dot product of a row class's vector with a neuron class's
        is the slope of the activation's linear part for that pair. The vectors have as few entries
        as the rank of the table of slopes allows.
    """

    shares: Array
    variances: Array
    vectors: Array


@dataclass(frozen=True, eq=False)
class Rows(Classes):
    """Classes of rows, with the variances that they give each class of neurons.

    Attributes
    ----------
    inputs : shape (classes, classes of neurons). The variance τ² of a neuron's input.
    chaos : of the same shape. The variance b² of the non-linear part of a neuron's output.
    """

    inputs: Array
    chaos: Array


@dataclass(frozen=True, eq=False)
class Mixture:
    """The classes of training rows, test rows and neurons, on groups of equal columns.

    Without random features there is one class of neurons, with slope 1 and no non-linear part.

    Attributes
    ----------
    train, test, neurons : the three sets of classes.
    columns : each group's share of the d columns, so that the mean ⟨f⟩ is `columns @ f`.
    energies : each group's share of ‖β‖².
    gamma, width : d/n and m/n. The width is None without random features.
    """

    train: Rows
    test: Rows
    neurons: Classes
    columns: Array
    energies: Array
    gamma: float
    width: float | None

    @property
    def slopes(self) -> Array:
        """The slope of the best linear approximation to the random features' activation.

        The slope depends on the variance of a neuron's input. So the array has a row for each
        class of training rows, and a column for each class of neurons.
        """
        return self.train.vectors @ self.neurons.vectors.T

    @property
    def rank(self) -> float:
        """The rank of the covariance of the fitted columns or random features, divided by n."""
        is_seen = self.train.variances.any(axis=0) & self.neurons.variances.any(axis=0)
        linear = self.gamma * float(self.columns @ is_seen)
        if self.width is None:
            return linear
        width = self.width * float(self.neurons.shares.sum())
        return width if self.train.chaos.any() else min(width, linear)

    @property
    def effective_coordinates(self) -> float:
        """How many columns in effect add up to the input of a random feature, divided by n.

        The count is (Σ_j S_cj V_kj)²/Σ_j (S_cj V_kj)², where S_cj and V_kj are the variances in
        column j of the class of rows c and of the class of features k. The least count is taken.
        """
        variances = np.vstack([self.train.variances, self.test.variances])
        inputs = np.vstack([self.train.inputs, self.test.inputs])
        squares = (variances**2 * self.columns) @ self.neurons.variances.T**2
        return self.gamma * float((inputs[inputs > 0] ** 2 / squares[inputs > 0]).min())


class _Columns(NamedTuple):
    """Groups of columns that have equal variances. Each field's last axis runs over the groups.

    Attributes
    ----------
    shares, energies : each group's share of the d columns, and of ‖β‖².
    train, test, neurons : the variances in each class of training rows, test rows and neurons.
    """

    shares: Array
    energies: Array
    train: Array
    test: Array
    neurons: Array


@lru_cache(maxsize=8)
def mixture_of(population: LinearModel) -> Mixture:
    """Return the population as classes of training rows, test rows and neurons.

    A plain covariance is one class of rows, in its eigenbasis.
    """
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
    """Group together the columns that have equal variances, so that the theory has fewer to sum.

    A group is a block of equal eigenvalues of Σ, or the copies of one column in a profile that
    repeats a pattern of columns. Return None if the population has no such groups, or if the
    signal's share in each is not known.
    """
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
    """Return each column's variances and share of ‖β‖², with no columns grouped together.

    `neurons` holds the variances of the random features' weights, by class and column.
    """
    shares = np.full(population.d, 1 / population.d)
    direction = population.signal.coordinates(population.covariance, population.d)
    energies = shares if direction is None else direction**2
    train, test = population.training_classes.variances, population.new_row_law.variances
    return _Columns(shares, energies, train, test, neurons)


def _merged(columns: _Columns) -> _Columns:
    """Merge the groups of columns whose variances are equal in every class of rows and neurons.

    Their shares of the columns, and of ‖β‖², are added up.
    """
    tables = columns.train, columns.test, columns.neurons
    _, firsts, labels = np.unique(np.vstack(tables), axis=1, return_index=True, return_inverse=True)
    shares, energies = np.zeros((2, len(firsts)))
    np.add.at(shares, labels.ravel(), columns.shares)
    np.add.at(energies, labels.ravel(), columns.energies)
    return _Columns(shares, energies, *(table[:, firsts] for table in tables))


def _present(profile: object, variances: Array) -> tuple[Array, Array]:
    """Return the shares and the column variances of a profile's classes, without empty classes.

    `variances` has a row for each class. If `profile` is not a `Profile`, as for a plain
    covariance, there is one class, whose share is 1.
    """
    shares = np.array(profile.shares) if isinstance(profile, Profile) else np.ones(1)
    return shares[shares > 0], variances[shares > 0]


def _split(features: RandomFeatures | None, inputs: Array) -> tuple[Array, Array]:
    """Split the random features' activation into a linear part and a remainder, on normal inputs.

    `inputs` holds the inputs' variances. For each, return the slope of the linear part and the
    variance of the remainder. Without random features these are 1 and 0.
    """
    if features is None:
        return np.ones(inputs.shape), np.zeros(inputs.shape)
    return features.activation.split_table(np.sqrt(inputs))


def _axes(slopes: Array) -> Array:
    """Return an orthonormal basis, as columns, of the row space of the matrix `slopes`."""
    count = slopes.shape[1]
    if count <= 1:
        return np.eye(count)
    sizes = np.abs(slopes).max(axis=1, keepdims=True)
    _, values, axes = np.linalg.svd(slopes / np.where(sizes > 0, sizes, 1), full_matrices=False)
    rank = max(1, int((values > LEAST_SINGULAR_VALUE * values[0]).sum()))
    return np.eye(count) if rank == count else axes[:rank].T

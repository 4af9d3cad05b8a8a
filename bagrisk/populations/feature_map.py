"""One draw of the random features' weights, and the features that they give."""

from collections.abc import Mapping

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.populations.features import RandomFeatures
from bagrisk.populations.neurons import Neurons
from bagrisk.populations.profiles import RowClasses

LEAST_COLUMNS, LEAST_REMAINDER, LARGEST_SCALE = 256, 1e-3, 1e8


def hides_rounding(features: RandomFeatures, n: int, variances: Array) -> bool:
    """Return whether a neuron's input Wx/√d may be computed in single precision, to save time.

    Rounding then adds noise of about 1e-13 of the input's variance. On rows that vary in many
    directions, the activation's nonlinear remainder already acts as independent noise. If that is
    ten orders larger, no fit can tell the difference, even with no penalty.

    `variances` has a row for each class of rows, with the variance along each of the d axes.
    """
    squares = variances.mean(axis=1)
    is_in_range = np.all((squares > 1 / LARGEST_SCALE) & (squares < LARGEST_SCALE))
    if variances.shape[1] < LEAST_COLUMNS or not is_in_range:
        return False
    # The remainder spans at least about half the square of the number of directions.
    directions = variances.sum(axis=1) ** 2 / np.vecdot(variances, variances)
    if directions.min() ** 2 < 10 * n:
        return False
    slopes, chaos = features.activation.split(np.sqrt(squares))
    return bool(np.all(chaos > LEAST_REMAINDER * slopes**2 * squares))


class FeatureMap:
    """One draw of the random features x ↦ f(Wx/√d), for an activation f and normal weights W.

    The surrogate is a Wx/√d + b · (fresh normal noise), where a is the slope of f's linear part
    and b² the variance of its remainder. Each pair of a class of rows and a class of neurons has
    its own a and b, taken at an input variance τ²: the mean over the columns of the product of
    the two classes' variances.
    """

    def __init__(
        self,
        features: RandomFeatures,
        n: int,
        neurons: Neurons,
        classes: Mapping[str, RowClasses],
        *,
        in_single: bool,
    ) -> None:
        self.features, self.neurons, self.classes = features, neurons, classes
        self.count, self.in_single = features.count(n), in_single

    def __call__(self, rows: Array, name: str) -> Array:
        """Return the m random features of each of `rows`, as an array of shape (rows, m).

        `name` says whether these are the "training" or the "test" rows. The surrogate needs that
        to look up the rows' variances, and to draw separate noise for the two sets.
        """
        m, profile = self.count, self.features.weight_profile
        if profile is None:
            neuron_variances = np.ones((1, rows.shape[1]))
            inputs = self.neurons.inputs(rows, name, m, in_single=self.in_single)
        else:
            neuron_variances = profile.variances
            scales = np.sqrt(neuron_variances).repeat(profile.counts(m), axis=0)
            inputs = rows @ (self.neurons.weights(m) * scales).T
        if not self.features.surrogate:
            return self.features.activation(inputs)
        variances, _, counts = self.classes[name]
        deviations = np.sqrt(variances @ neuron_variances.T / rows.shape[1])
        slopes, chaos = self.features.activation.split_table(deviations)

        def by_entry(by_class: Array) -> Array:
            by_row = by_class.repeat(counts, axis=0)
            return by_row if profile is None else by_row.repeat(profile.counts(m), axis=1)

        rng = self.neurons.streams.named("chaos", name, inputs.shape, *self.neurons.owner)
        noise = rng.standard_normal(inputs.shape)
        inputs *= by_entry(slopes)
        noise *= by_entry(np.sqrt(chaos))
        return np.add(inputs, noise, out=inputs)

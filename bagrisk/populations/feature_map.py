"""One draw of the random features' weights, and the features that they give."""

import math
from collections.abc import Mapping

import numpy as np

from bagrisk.core.arrays import Array
from bagrisk.core.streams import Streams
from bagrisk.populations.features import RandomFeatures
from bagrisk.populations.profiles import RowClasses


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
        d: int,
        streams: Streams,
        member: int,
        classes: Mapping[str, RowClasses] | None = None,
    ) -> None:
        self.features, self.streams, self.classes = features, streams, classes or {}
        self.owner = [member] if member else []  # the first member's features are the shared ones
        m, profile = features.count(n), features.weight_profile
        self.neuron_variances = np.ones((1, d)) if profile is None else profile.variances
        self.neuron_counts = np.array([m]) if profile is None else profile.counts(m)
        rng = streams.named("weights", d, *self.owner)
        self.weights = rng.standard_normal((m, d))
        self.weights /= math.sqrt(d)
        if profile is not None:
            self.weights *= np.sqrt(self.neuron_variances).repeat(self.neuron_counts, axis=0)

    def __call__(self, rows: Array, name: str) -> Array:
        """Return the m random features of each of `rows`, as an array of shape (rows, m).

        `name` says whether these are the "training" or the "test" rows. Only the surrogate needs
        that, to look up the rows' variances and to draw separate noise for the two sets.
        """
        inputs = rows @ self.weights.T
        if not self.features.surrogate:
            return self.features.activation(inputs)
        (variances, _, counts), profile = self.classes[name], self.features.weight_profile
        deviations = np.sqrt(variances @ self.neuron_variances.T / rows.shape[1])
        slopes, chaos = self.features.activation.split_table(deviations)

        def by_entry(by_class: Array) -> Array:
            by_row = by_class.repeat(counts, axis=0)
            return by_row if profile is None else by_row.repeat(self.neuron_counts, axis=1)

        rng = self.streams.named("chaos", name, inputs.shape, *self.owner)
        noise = rng.standard_normal(inputs.shape)
        inputs *= by_entry(slopes)
        noise *= by_entry(np.sqrt(chaos))
        return np.add(inputs, noise, out=inputs)

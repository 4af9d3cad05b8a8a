"""One draw of the random features' weights, and the features that they give."""

import math

import numpy as np

from bagrisk.core.arrays import Array, Indices
from bagrisk.core.streams import Streams
from bagrisk.populations.features import RandomFeatures


class FeatureMap:
    """x ↦ f(Wx/√d), or its surrogate a Wx/√d + b · (fresh normal noise).

    In the surrogate, a and b belong to a class of rows and a class of neurons: τ² is the mean
    over j of the product of their variances.
    """

    def __init__(
        self, features: RandomFeatures, n: int, d: int, streams: Streams, member: int
    ) -> None:
        self.features, self.streams = features, streams
        self.owner = [member] if member else []  # the first member's features are the shared ones
        m, profile = features.count(n), features.weight_profile
        self.neuron_variances = np.ones((1, d)) if profile is None else profile.variances
        self.neuron_counts = np.array([m]) if profile is None else profile.counts(m)
        self.weights = streams.named("weights", d, *self.owner).standard_normal((m, d)) / math.sqrt(
            d
        )
        if profile is not None:
            self.weights *= np.sqrt(self.neuron_variances).repeat(self.neuron_counts, axis=0)

    def __call__(self, rows: Array, variances: Array, counts: Indices, name: str) -> Array:
        """Features (rows, m) of `counts[c]` rows with `variances[c]`. `name` keys their noise."""
        inputs = rows @ self.weights.T
        if not self.features.surrogate:
            return self.features.activation(inputs)
        deviations = np.sqrt(variances @ self.neuron_variances.T / rows.shape[1])
        slopes, chaos = np.zeros_like(deviations), np.zeros_like(deviations)
        for c, row in enumerate(deviations):
            # A neuron that shares no column with a class is constant on it.
            slopes[c, row > 0], chaos[c, row > 0] = self.features.activation.split(row[row > 0])

        def by_entry(by_class: Array) -> Array:
            return by_class.repeat(counts, axis=0).repeat(self.neuron_counts, axis=1)

        noise = self.streams.named("chaos", name, inputs.shape, *self.owner).standard_normal(
            inputs.shape
        )
        return by_entry(slopes) * inputs + by_entry(np.sqrt(chaos)) * noise

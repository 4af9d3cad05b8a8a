"""Turning a linear score into the probability of the class 1, by Platt's method."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit

from bagrisk.core.arrays import Array


@dataclass(frozen=True)
class Calibration:
    """A map from a score to the probability of class 1: expit(`intercept` + `slope` · score)."""

    intercept: float
    slope: float

    @classmethod
    def learn(cls, scores: Array, labels: Array) -> Self:
        """Return the calibration from a logistic fit of the 0/1 `labels` to held-out `scores`.

        Each label is moved a little towards the other, so that the slope is finite even if the
        scores separate the classes. Scores that point the wrong way get the slope 0.
        """
        from scipy.optimize import minimize  # `predict` has no need of it

        ones, zeros = labels.sum(), len(labels) - labels.sum()
        targets = np.where(labels == 1, (ones + 1) / (ones + 2), 1 / (zeros + 2))
        level, centre, spread = float(logit(targets.mean())), scores.mean(), scores.std()
        if spread < 1e-9 or (scores - centre) @ targets <= 0:
            return cls(level, 0.0)
        design = np.column_stack([np.ones(len(scores)), (scores - centre) / spread])

        def loss(coefficients: Array) -> tuple[float, Array]:
            odds = design @ coefficients
            value = np.mean(np.logaddexp(0, odds) - targets * odds)
            return float(value), (expit(odds) - targets) @ design / len(scores)

        intercept, slope = minimize(loss, [level, 0.0], jac=True, options={"gtol": 1e-9}).x
        return cls(float(intercept - slope * centre / spread), float(slope / spread))

    def __call__(self, scores: Array) -> Array:
        return expit(self.intercept + self.slope * scores)

"""Ensembles whose members need not be linear in y, and so must be fitted to real responses.

A user's member is fitted to each signal with a noise vector added, and again with it taken away.
That is a fair pair of draws, since the noise is symmetric. Half their sum and half their difference
then take the places of a linear fit's signal and noise columns: any quadratic form is the sum of
theirs. For a fit that happens to be linear they are exactly those, and give its bias and variance.

Any other fit is known not to be linear, and is made once. It takes the place of the signal's
column, and 0 that of the noise's.
"""

from collections.abc import Collection, Iterable
from dataclasses import replace

import numpy as np
from numpy.random import Generator
from scipy.special import expit, ndtr

from bagrisk.core.arrays import Array
from bagrisk.ensembles.bag import Member
from bagrisk.learners.convex.members import ConvexObjective
from bagrisk.learners.learner import Objective
from bagrisk.linalg.design import Design
from bagrisk.metrics import METRICS
from bagrisk.montecarlo.moments import Ensembles
from bagrisk.populations.sample import Sample
from bagrisk.scenario import Scenario

LINEAR_TO = 1e-6  # a fit is linear if it is so to this relative accuracy


def objective_of(scenario: Scenario) -> Objective:
    estimator = scenario.estimator
    return estimator.objective or ConvexObjective(estimator.loss, estimator.lasso)


def observed(scenario: Scenario, signals: Array, noises: Array) -> Array:
    """y, from Xβ and the noise at their real sizes. For labels the noise is standard normal."""
    if scenario.population.response == "linear":
        return signals + noises
    return np.where(ndtr(noises) < expit(signals), 1.0, -1.0)


def fit_real_responses(
    sample: Sample,
    scenario: Scenario,
    members: Iterable[Member],
    sizes: Collection[int],
    rng: Generator,
) -> Ensembles:
    """The ensembles, on the sample at its real scale."""
    objective, scaled = objective_of(scenario), _scaled(sample, scenario)
    signals, noises = np.hsplit(scaled.responses, 2)
    responses = observed(scenario, signals, noises)
    splits = may_split = METRICS["bias"].applies(scenario)
    if may_split:  # the last response has no noise, and shows whether the fit is linear
        responses = np.hstack([responses, signals - noises, signals[:, :1]])
    basis, features = sample.basis, sample.real_design.matrix

    fits = objective.solve(features, responses, members, scenario.estimator.ridge, rng)
    total, means, supports = np.zeros(1), {}, []
    for size, fit in enumerate(fits, 1):
        supports.append(np.count_nonzero(fit) / fit.size)
        if may_split:
            plus, minus, clean = np.hsplit(fit, [sample.draws, 2 * sample.draws])
            halves = np.hstack([plus + minus, plus - minus]) / 2
            if size == 1:  # the first alone decides, so that no ensemble depends on a larger one
                splits = np.abs(halves[:, :1] - clean).max() <= LINEAR_TO * np.abs(fit).max()
        else:
            halves = np.hstack([fit, np.zeros_like(fit)])
        total = total + halves
        if size in sizes:
            means[size] = total / size
            if basis is not None:
                means[size][: len(basis)] = basis.T @ means[size][: len(basis)]
    fitted = _with_intercept(scaled) if objective.has_intercept else scaled
    return Ensembles(fitted, means, splits, float(np.mean(supports)))


def _scaled(sample: Sample, scenario: Scenario) -> Sample:
    """With a signal of length r for each noise vector, and the noise at its real size."""

    def scaled(columns: Array) -> Array:
        signals = np.broadcast_to(columns[:, : -sample.draws], (len(columns), sample.draws))
        return np.hstack([scenario.r * signals, scenario.sigma * columns[:, -sample.draws :]])

    return replace(
        sample,
        responses=scaled(sample.responses),
        test_truth=scaled(sample.test_truth),
        is_scaled=True,
    )


def _with_intercept(sample: Sample) -> Sample:
    """With a last column of ones, in the training rows and in the test rows."""
    design = Design(np.column_stack([sample.design.matrix, np.ones(sample.design.n)]))
    sample = replace(sample, design=design, has_intercept=True)
    if sample.test_weights is not None:
        test_design = np.column_stack([sample.test_design, sample.test_weights])
        return replace(sample, test_design=test_design)
    # Rows have mean 0, so the square of an intercept adds to the risk, as one more term.
    test_truth = np.vstack([sample.test_truth, np.zeros(2 * sample.draws)])
    test_design = np.append(sample.test_design, 1.0)
    return replace(sample, test_design=test_design, test_truth=test_truth)

"""Fitting ensembles to a sample. An ensemble's prediction is the mean of its members'."""

import math
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, repeat

import numpy as np
from numpy.random import Generator

from bagrisk.core.arrays import Array
from bagrisk.core.fields import Summable
from bagrisk.ensembles.bag import Bag
from bagrisk.learners.predictor import LeftOut, Linear, Predictor
from bagrisk.populations.sample import Sample
from bagrisk.scenario import Scenario


@dataclass(frozen=True, eq=False)
class Predictions(Summable):
    """A fit's values on a sample's training rows and test rows, with a column for each response."""

    train: Array
    test: Array
    thresholds: Array | float = 0.0
    left_out: LeftOut | float = 0.0


# Linear members are averaged by their coefficients, which is quicker, and allows an exact risk.
Fit = Predictions | Linear


def predictions_of(fit: Predictor | Predictions, sample: Sample) -> Predictions:
    """Return a fit's predictions on the sample's training rows and test rows."""
    if isinstance(fit, Predictions):
        return fit
    train, test = fit.predict(sample.design.matrix), fit.predict(sample.test.rows)
    return Predictions(train, test, fit.thresholds, fit.left_out)


def added(first: Fit, second: Fit, sample: Sample) -> Fit:
    """Return the sum of two fitted models, as a step in averaging an ensemble's members.

    Two linear models are added by their coefficients. Otherwise the result is the sum of their
    predictions on the training and test rows of `sample`.
    """
    if isinstance(first, Linear) and isinstance(second, Linear):
        return first + second
    return predictions_of(first, sample) + predictions_of(second, sample)


def fit_ensembles(
    scenario: Scenario, sample: Sample, bags: Iterable[Bag], sizes: Collection[int], rng: Generator
) -> tuple[dict[int, Fit], Array]:
    """Fit a member to each bag, and return the ensembles of the requested `sizes`.

    The first result maps each size B to the mean of the first B members. The second is the share of
    columns that a member uses, on average. That share is NaN if the learner is linear in y and
    computes the ensembles directly, without fitting each member.
    """
    fits = scenario.learner.fits
    if scenario.is_linear_fit and not scenario.has_own_features:
        quick = scenario.learner.fit_ensembles(sample.design, sample.responses, bags, sizes)
        if quick is not None:
            return {size: _kept(mean, sample) for size, mean in quick.items()}, np.full(
                fits, math.nan
            )
    total, means, supports = None, {}, []
    for size, (member, own) in enumerate(fit_members(scenario, sample, bags, rng), 1):
        fit = predictions_of(member, own) if scenario.has_own_features else _kept(member, sample)
        total = fit if total is None else added(total, fit, sample)
        supports.append(member.support(fits))
        if size in sizes:
            means[size] = total * (1 / size)
    return means, np.mean(supports, axis=0)


def fit_members(
    scenario: Scenario, sample: Sample, bags: Iterable[Bag], rng: Generator
) -> Iterator[tuple[Predictor, Sample]]:
    """Fit one member to each bag, and yield it with the data (`Sample`) that it was fitted to.

    That is `sample` itself, unless each member draws its own random features.
    """
    if not scenario.has_own_features:
        members = scenario.learner.fit(sample.design, sample.responses, bags, rng)
        yield from zip(members, repeat(sample))
        return
    for bag, own in _with_samples(scenario, sample, bags):
        yield next(scenario.learner.fit(own.design, own.responses, [bag], rng)), own


def left_out_ensembles(
    scenario: Scenario, sample: Sample, bags: Iterable[Bag], sizes: Collection[int]
) -> dict[int, LeftOut]:
    """Return leave-one-out results for ensembles of several sizes, with one member for each bag.

    A member's results are each training row's leave-one-out residual and 1 − leverage. The returned
    mapping takes each size B in `sizes` to the mean of those over the first B members.
    """
    members = (
        scenario.learner.left_out(own.design, own.responses, bag)
        for bag, own in _with_samples(scenario, sample, bags)
    )
    totals = enumerate(accumulate(members), 1)
    return {size: total * (1 / size) for size, total in totals if size in sizes}


def _with_samples(
    scenario: Scenario, sample: Sample, bags: Iterable[Bag]
) -> Iterator[tuple[Bag, Sample]]:
    """Yield each bag with the data (`Sample`) that its member is to be fitted to.

    That is `sample` itself, unless each member draws its own random features. Then every member
    after the first gets the same rows with newly drawn features.
    """
    for number, bag in enumerate(bags):
        if number and scenario.has_own_features:
            assert sample.redrawn is not None
            yield bag, sample.redrawn(number)
        else:
            yield bag, sample


def _kept(member: Predictor, sample: Sample) -> Fit:
    return member if isinstance(member, Linear) else predictions_of(member, sample)

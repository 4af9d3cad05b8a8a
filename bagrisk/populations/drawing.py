"""Functions that draw one replicate's X, y and test rows from the linear model.

Rows are drawn in the eigenbasis of their covariance, where the risk is a weighted sum of squares.
They are turned into their real coordinates only for a fit that depends on those.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.random import Generator
from scipy.special import expit, ndtr

from bagrisk.core.arrays import Array
from bagrisk.core.streams import Streams
from bagrisk.linalg.design import Design
from bagrisk.populations.activations import Activation
from bagrisk.populations.covariances import IDENTITY, Covariance
from bagrisk.populations.entries import ENTRIES
from bagrisk.populations.linear_law import LinearLaw
from bagrisk.populations.new_rows import NewRowLaw
from bagrisk.populations.noises import GAUSSIAN
from bagrisk.populations.profiles import RowClasses
from bagrisk.populations.reduced import can_reduce, draw_reduced, with_every_signal
from bagrisk.populations.sample import DrawRequest, Moments, NewRows, Sample
from bagrisk.populations.shared_columns import SharedColumns

# For the mean of a link: the midpoint rule on a normal score. A kink at 0 falls between two nodes.
NODES = (np.arange(-2000, 2000) + 0.5) / 200
MASSES = np.exp(-(NODES**2) / 2) / np.exp(-(NODES**2) / 2).sum()
HEAVIEST, DRAWS = 16, 20_000  # on any other score: the terms that are sampled, and their draws


def draw_sample(
    model: LinearLaw,
    request: DrawRequest,
    streams: Streams,
    columns: SharedColumns | None = None,
) -> Sample:
    """Draw one replicate's sample of the linear model, before any random features are applied.

    `request` says what the learner needs of the sample, and `streams` supplies random numbers.
    `columns`, if given, is a wider random matrix that the cases of a sweep over γ share. X is then
    taken from its first d columns, which saves work and changes no value.
    """
    design, signals, new = _rows_and_signals(model, request, streams, columns)
    responses, noise = model.responses(request), _noise(model, request, streams)
    if not model.scales_with_r:
        signals = model.r * signals
    link = _centred_link(model, signals, streams)

    def without_noise(columns: Array) -> Array:
        return responses.combined(columns, np.zeros((len(columns), noise.shape[1])))

    if model.has_labels:
        y = np.where(ndtr(noise) < expit(design.matrix @ without_noise(signals)), 1.0, -1.0)
    else:
        y = responses.combined(link(design.matrix @ signals), noise)

    # The weights of random features are isotropic, or else the covariance is diagonal.
    is_turned = request.real_columns and model.features is None
    basis = model.covariance.eigenvectors(model.d) if is_turned else None
    new_basis = new.axes.eigenvectors(model.d) if is_turned else new.turn
    new_signals = new.turned(_new_signals(model, signals))

    def draw_test() -> NewRows:
        classes = new.classes(model.test_rows)
        rng = streams.common("test rows", model.d, model.entries)
        rows = _draw_rows(model, classes, new.axes, rng)
        targets = without_noise(link(rows @ new_signals))
        return NewRows(
            rows if new_basis is None else rows @ new_basis.T,
            targets,
            classes.shares.repeat(classes.counts) / classes.counts.repeat(classes.counts),
            np.tanh(targets / 2) if model.has_labels else None,
        )

    moments = Moments(np.sqrt(new.shares @ new.variances), without_noise(new_signals), new_basis)
    return Sample(
        design if basis is None else Design(design.matrix @ basis.T),
        y,
        draw_test,
        moments if model.link is None else None,
        truth=lambda: without_noise(signals if basis is None else basis @ signals),
    )


def takes_shared_columns(model: LinearLaw, request: DrawRequest) -> bool:
    """Return whether the model's X can be taken as the first d columns of a wider random matrix.

    The cases of a sweep over γ then share one draw. X must have independent entries of variance 1,
    and must not qualify for the still cheaper draw on fewer than d columns.
    """
    return model.is_white and not can_reduce(model, request)


def _rows_and_signals(
    model: LinearLaw, request: DrawRequest, streams: Streams, columns: SharedColumns | None
) -> tuple[Design, Array, NewRowLaw]:
    """Draw X and the signals β (a column each), and return them with the law of a test row.

    All three are in one system of coordinates.
    """
    n, d = model.n, model.d
    every_signal = request.exact and model.signal.is_random and model.link is None
    if can_reduce(model, request):
        drawn = draw_reduced(model, streams, request.draws)
        drawn = with_every_signal(drawn, model) if every_signal else drawn
        new = NewRowLaw(drawn.variances[None, :], np.ones(1), IDENTITY)
        return Design(drawn.rows, gram=drawn.gram), drawn.signals, new
    if model.is_white:
        design = (columns or SharedColumns(model, streams)).design(d)
    else:
        rng = streams.named("rows", n, d, model.entries)
        design = Design(_draw_rows(model, model.training_classes, model.covariance, rng))
    signals = model.signal.draw(streams.common("signal", d), model.covariance, d, request.draws)
    return design, np.eye(d) if every_signal else signals, model.new_row_law


def _new_signals(model: LinearLaw, signals: Array) -> Array:
    """Return the true coefficients of the test rows, in the training rows' eigenbasis.

    They are the training `signals`, unless the model has a `test_signal`.
    """
    if model.test_signal is None:
        return signals
    direction = model.test_signal.coordinates(model.covariance, model.d)
    return model.test_signal.length * direction[:, None]


def _centred_link(model: LinearLaw, signals: Array, streams: Streams) -> Callable[[Array], Array]:
    """Return the function from each signal's scores xᵀβ to E[y | x].

    With a link f that is f(xᵀβ) − E f, where the mean E f is over the training rows.
    """
    if (link := model.link) is None:
        return lambda scores: scores
    basis = None if model.law.has_normal_rows else model.covariance.eigenvectors(model.d)
    rng, means = streams.common("mean of the link"), np.zeros(signals.shape[1])
    for variances, share, _ in zip(*model.training_classes, strict=True):
        weights = np.sqrt(variances)[:, None] * signals
        weights = weights if basis is None else basis @ weights
        means += share * _mean_of_link(link, weights, model.entries, rng)
    return lambda scores: link(scores) - means


def _noise(model: LinearLaw, request: DrawRequest, streams: Streams) -> Array:
    """Return noise vectors of length n as columns, before σ multiplies them.

    If `request.exact` is set, nothing is drawn. The columns are then those of a scaled identity
    matrix, so that a mean over them has exactly the noise's second moments.
    """
    if request.exact:  # an infinite variance comes here only with σ = 0
        variance = model.noise.variance
        return math.sqrt(model.n * (variance if variance < math.inf else 1)) * np.eye(model.n)
    noise = streams.named("noise", model.n).standard_normal((model.n, request.draws))
    if model.noise != GAUSSIAN:
        noise *= model.noise.scales(streams.named("noise's scale", model.n), noise.shape)
    return noise


def _draw_rows(model: LinearLaw, classes: RowClasses, axes: Covariance, rng: Generator) -> Array:
    """Draw a matrix of random rows, in classes that each have their own column variances.

    `classes` gives each class's variances and number of rows. The rows are expressed in the
    eigenbasis of the covariance `axes`, which is the basis that those variances refer to.
    """
    variances, _, counts = classes
    rows = ENTRIES[model.entries](rng, (int(counts.sum()), variances.shape[1]))
    # Gaussian entries look the same in every basis; others must really be rotated.
    if not model.law.has_normal_rows and (basis := axes.eigenvectors(model.d)) is not None:
        rows = rows @ basis
    if (variances != 1).any():
        for block, row in zip(np.split(rows, counts.cumsum()[:-1]), variances, strict=True):
            block *= np.sqrt(row)
    return rows


def _mean_of_link(link: Activation, weights: Array, entries: str, rng: Generator) -> Array:
    """Return the mean of the link f(zᵀw) over a row z of independent `entries`.

    There is one mean for each column w of `weights`, which has the shape (d, k).
    A normal score is integrated. Any other is sampled: its heaviest terms as they are, and the sum
    of the light ones as a normal variable.
    """
    if entries == "gaussian":
        return MASSES @ link(np.outer(NODES, np.linalg.norm(weights, axis=0)))
    heavy, light = np.split(-np.sort(-np.abs(weights), axis=0), [HEAVIEST])
    scores = ENTRIES[entries](rng, (DRAWS, len(heavy))) @ heavy
    scores += np.outer(rng.standard_normal(DRAWS), np.linalg.norm(light, axis=0))
    return (link(scores) + link(-scores)).mean(axis=0) / 2  # every law of entries is symmetric

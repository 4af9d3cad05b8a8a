"""One draw of the linear model.

Rows are drawn in the eigenbasis of their covariance, where the risk is a weighted sum of squares.
They are turned into their real coordinates only for a fit that depends on those.
"""

import math
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator
from scipy.special import expit, ndtr

from bagrisk.core.arrays import Array
from bagrisk.core.streams import Streams
from bagrisk.linalg.design import Design
from bagrisk.populations.entries import ENTRIES
from bagrisk.populations.noises import GAUSSIAN
from bagrisk.populations.profiles import RowClasses
from bagrisk.populations.reduced import can_reduce, draw_reduced, with_every_signal
from bagrisk.populations.sample import DrawRequest, Moments, NewRows, Sample
from bagrisk.populations.shared_columns import SharedColumns

if TYPE_CHECKING:
    from bagrisk.populations.linear_model import LinearModel


def draw_sample(
    model: "LinearModel",
    request: DrawRequest,
    streams: Streams,
    columns: SharedColumns | None = None,
) -> Sample:
    """The sample before any random features. `columns` saves work, and changes no value."""
    design, signals, new = _rows_and_signals(model, request, streams, columns)
    responses, noise = model.responses(request), _noise(model, request, streams)
    truth = responses.combined(signals, np.zeros((len(signals), noise.shape[1])))
    if model.has_labels:
        y = np.where(ndtr(noise) < expit(design.matrix @ truth), 1.0, -1.0)
    else:
        y = responses.combined(design.matrix @ signals, noise)
    # The weights of random features are isotropic, or else the covariance is diagonal.
    is_turned = request.real_columns and model.features is None
    basis = model.covariance.eigenvectors(model.d) if is_turned else None

    def draw_test() -> NewRows:
        rows = _draw_rows(model, new, streams.named("test rows", model.d, model.entries))
        targets = rows @ truth
        return NewRows(
            rows if basis is None else rows @ basis.T,
            targets,
            new.shares.repeat(new.counts) / new.counts.repeat(new.counts),
            np.tanh(targets / 2) if model.has_labels else None,
        )

    moments = Moments(np.sqrt(new.shares @ new.variances), truth, basis)
    return Sample(
        design if basis is None else Design(design.matrix @ basis.T), y, draw_test, moments
    )


def takes_shared_columns(model: "LinearModel", request: DrawRequest) -> bool:
    return model.is_white and not can_reduce(model, request)


def training_classes(model: "LinearModel") -> RowClasses:
    if model.profile is None:
        return _one_class(model.covariance.eigenvalues(model.d), model.n)
    profile = model.profile
    return RowClasses(profile.variances, np.array(profile.shares), profile.counts(model.n))


def new_row_classes(model: "LinearModel") -> RowClasses:
    """Every class gets a row, and later a weight that makes its share exact."""
    if model.test_profile is None:
        return _one_class(model.covariance.eigenvalues(model.d), model.test_rows)
    shares = np.array(model.test_profile.shares)
    counts = np.maximum(np.rint(shares * model.test_rows), shares > 0).astype(np.intp)
    return RowClasses(model.test_profile.variances, shares, counts)


def _one_class(variances: Array, count: int) -> RowClasses:
    return RowClasses(variances[None, :], np.ones(1), np.array([count]))


def _rows_and_signals(
    model: "LinearModel", request: DrawRequest, streams: Streams, columns: SharedColumns | None
) -> tuple[Design, Array, RowClasses]:
    """X, the signals as columns, and the law of a new row, all in the same coordinates."""
    n, d, every_signal = model.n, model.d, request.exact and model.signal.is_random
    if can_reduce(model, request):
        drawn = draw_reduced(model, streams, request.draws)
        drawn = with_every_signal(drawn, model) if every_signal else drawn
        return Design(drawn.rows), drawn.signals, _one_class(drawn.variances, model.test_rows)
    if model.is_white:
        design = (columns or SharedColumns(model, streams)).design(d)
    else:
        rng = streams.named("rows", n, d, model.entries)
        design = Design(_draw_rows(model, training_classes(model), rng))
    signals = model.signal.draw(streams.named("signal", d), model.covariance, d, request.draws)
    return design, np.eye(d) if every_signal else signals, new_row_classes(model)


def _noise(model: "LinearModel", request: DrawRequest, streams: Streams) -> Array:
    """Noise vectors as columns, before σ multiplies them."""
    if request.exact:  # an infinite variance comes here only with σ = 0
        variance = model.noise.variance
        return math.sqrt(model.n * (variance if variance < math.inf else 1)) * np.eye(model.n)
    noise = streams.named("noise", model.n).standard_normal((model.n, request.draws))
    if model.noise != GAUSSIAN:
        noise *= model.noise.scales(streams.named("noise's scale", model.n), noise.shape)
    return noise


def _draw_rows(model: "LinearModel", classes: RowClasses, rng: Generator) -> Array:
    """The rows of one class after another."""
    variances, _, counts = classes
    rows = ENTRIES[model.entries](rng, (int(counts.sum()), variances.shape[1]))
    # Gaussian entries look the same in every basis; others must really be rotated.
    if not model.has_normal_rows and (basis := model.covariance.eigenvectors(model.d)) is not None:
        rows = rows @ basis
    if (variances != 1).any():
        for block, row in zip(np.split(rows, counts.cumsum()[:-1]), variances, strict=True):
            block *= np.sqrt(row)
    return rows

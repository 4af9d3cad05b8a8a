"""`BaggedRidge.partial_fit`: against one fit of all the rows, and against plain least squares."""

import pickle
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.exceptions import NotFittedError

from bagrisk import BaggedRidge, InputError
from bagrisk.ensembles.samplings import Exponential
from bagrisk.fit.independent_weights import weights_of_rows

MODELS = {
    "plain": {},
    "ridge": {"ridge": 0.3},
    "exponential": {"sampling": "exponential", "ridge": 1e-3, "standardize": True},
    "few rows": {"theta": 0.03},
    "columns": {"column_share": 0.5, "standardize": True},
    "no intercept": {"fit_intercept": False, "ridge": 0.01},
    "all rows": {"sampling": "none"},
    "only the mean": {"ridge": 1e30},
}
TABLES = {
    "normal": lambda x: x,
    "a mean of 10,000": lambda x: x + 1e4,
    "collinear": lambda x: np.column_stack([x, x[:, 0] + x[:, 1], np.full(len(x), 7.1)]) + 1e4,
    "mixed units": lambda x: x * np.geomspace(1e-3, 1e3, x.shape[1]),
    "a rare class": lambda x: np.column_stack([x, np.arange(len(x)) % 97 == 5]),
    "a drift": lambda x: x + np.linspace(0, 300, len(x))[:, None],
}


def model_of(**settings):
    return BaggedRidge(**{"sampling": "bernoulli", "bags": 4} | settings)


def rows_of(n, d, seed=0):
    rng = np.random.default_rng(seed)
    x = rng.standard_normal((n, d))
    return x, x.sum(axis=1) + rng.standard_normal(n) + 50


def streamed(model, x, y, cuts):
    for start, stop in pairwise([0, *cuts, len(y)]):
        model.partial_fit(x[start:stop], y[start:stop])
    return model


@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize(("n", "d"), [(300, 6), (25, 40)])
def test_any_cut_gives_the_model_of_one_fit(name, table, n, d):
    x, y = rows_of(n + 20, d)
    x = TABLES[table](x)
    whole = model_of(**MODELS[name]).fit(x[:n], y[:n])
    uneven = np.sort(np.random.default_rng(1).choice(np.arange(1, n), 7, replace=False))
    for cuts in ([], uneven, range(1, n)):
        model = streamed(model_of(**MODELS[name]), x[:n], y[:n], cuts)
        assert model.predict(x) == approx(whole.predict(x), abs=1e-8 * np.abs(y).max())
        assert model.coef_ == approx(whole.coef_, abs=1e-8 * np.abs(whole.coef_).max())


def test_a_long_stream_is_weighted_least_squares_in_fixed_memory():
    x, y = rows_of(40_000, 5)
    model = streamed(model_of(sampling="exponential"), x[:3000], y[:3000], [1500])
    size = len(pickle.dumps(model))
    model = streamed(pickle.loads(pickle.dumps(model)), x[3000:], y[3000:], [1, 1097, 30_000])
    assert len(pickle.dumps(model)) < 1.1 * size
    with_ones, fits = np.column_stack([x, np.ones(len(y))]), []
    for member in range(4):
        roots = np.sqrt(weights_of_rows(Exponential(), 0, member, 0, len(y)))
        fits.append(np.linalg.lstsq(roots[:, None] * with_ones, roots * y)[0])
    assert [*model.coef_, model.intercept_] == approx(np.mean(fits, axis=0), rel=1e-11)


def test_it_predicts_after_every_row_and_goes_on_from_a_fit():
    x, y = rows_of(30, 8)
    model = model_of().fit(x[:2], y[:2])
    for n in range(3, 31):
        model.partial_fit(x[n - 1 : n], y[n - 1 : n])
        assert model.predict(x) == approx(model_of().fit(x[:n], y[:n]).predict(x), rel=1e-8)
    assert not hasattr(model, "loo_error_")


def test_the_penalty_may_change_but_the_bags_may_not():
    x, y = rows_of(200, 3)
    model = model_of().partial_fit(x[:99], y[:99]).set_params(ridge=2).partial_fit(x[99:], y[99:])
    assert model.coef_ == approx(model_of(ridge=2).fit(x, y).coef_, rel=1e-10)
    for change in ({"bags": 5}, {"theta": 0.5}, {"random_state": 1}, {"fit_intercept": False}):
        with pytest.raises(InputError, match="only ridge and standardize"):
            model_of().partial_fit(x, y).set_params(**change).partial_fit(x, y)
    with pytest.raises(InputError, match="had groups"):
        model_of().fit(x, y, groups=np.arange(200) // 2).partial_fit(x, y)


def test_a_refused_batch_leaves_the_model_as_it_was():
    x, y = rows_of(50, 3)
    frame, model = pd.DataFrame(x, columns=list("abc")), model_of()
    with pytest.raises(ValueError, match="NaN"):
        model.partial_fit(frame.mask(frame > 2), y)
    with pytest.raises(NotFittedError):
        model.predict(frame)
    before = pickle.dumps(model.partial_fit(frame, y))
    for bad in ((frame[["b", "a", "c"]], y), (frame, y[1:]), (frame * 1e200, y), (frame[:0], [])):
        with pytest.raises((ValueError, InputError)):
            model.partial_fit(*bad)
        assert pickle.dumps(model) == before


def test_a_sampling_that_must_know_n_has_no_partial_fit():
    with pytest.raises(AttributeError, match="bernoulli"):
        BaggedRidge().partial_fit(*rows_of(5, 2))

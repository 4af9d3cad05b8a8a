"""The forecast's mathematics, against a separate implementation, plain formulas and simulation."""

import tracemalloc
from dataclasses import replace
from importlib.resources import files
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bagrisk.forecasting import method
from bagrisk.forecasting.curves import ALIGNMENTS, SIGNAL_TO_NOISE
from bagrisk.forecasting.left_out import left_out_path
from bagrisk.forecasting.method import forecast_arrays
from bagrisk.forecasting.outcomes import NoForecast
from bagrisk.forecasting.population import PopulationSpectrum, estimate_population
from bagrisk.forecasting.sample import decompose, standardised
from tests.forecasting.plain_ridge import PENALTIES_PER_ROW, tuned_ridge

HERE = Path(__file__).parent
# From a separate implementation. Each table is the first `head` rows of its file.
REFERENCE = pd.read_csv(HERE / "reference.csv").groupby(["table", "head"])
TABLES = {
    "digits": files("bagrisk.data") / "digits.csv.gz",
    "protein": files("bagrisk.data") / "protein.csv.gz",
    "letter": HERE.parent / "limits/reference/letter.csv",
}


def linear(rows, columns, seed=0, noise=1.0):
    """Normal rows whose variances fall as 1/j, with a signal of variance 1 that they all share."""
    rng, variances = np.random.default_rng(seed), 1 / np.arange(1, columns + 1)
    turn = np.linalg.qr(np.random.default_rng(columns).standard_normal((columns, columns)))[0]
    x = rng.standard_normal((rows, columns)) * np.sqrt(variances / variances.sum())
    return x @ turn, x.sum(axis=1) + noise * rng.standard_normal(rows)


def sample_of(x, y):
    return decompose(standardised(x), standardised(y[:, None])[:, 0])


def numbers(forecast):
    ratios = forecast.at(forecast.default_sizes)
    return np.column_stack([ratios.ratio, ratios.low, ratios.high])


@pytest.mark.parametrize(("name", "head"), list(REFERENCE.groups))
def test_a_separate_implementation_gives_the_same_forecast(name, head):
    table, expected = pd.read_csv(TABLES[name], nrows=head), REFERENCE.get_group((name, head))
    y = table.pop("y").to_numpy(float)
    forecast = forecast_arrays(table.to_numpy(float), y)
    assert forecast.default_sizes == expected["n"].tolist()
    ratios = expected[["ratio", "ratio_low", "ratio_high"]]
    np.testing.assert_allclose(numbers(forecast), ratios, atol=0.005)


@pytest.mark.parametrize("shape", [(40, 5), (40, 36), (30, 70)])
def test_the_variance_share_is_that_of_fits_without_each_row(shape):
    x, y = linear(*shape)
    x[:, 0] = np.arange(len(y)) == 3  # a class of one row, whose leverage is all but 1
    sample, (rows, columns) = sample_of(x, y), shape
    z, y = standardised(x) / np.sqrt(columns), sample.response
    for place in (-50, -30, -20, -1):
        weights = np.zeros((rows, rows))
        for row, others in enumerate(~np.eye(rows, dtype=bool)):
            fit = Ridge(sample.penalties[place], solver="svd").fit(z[others], np.eye(rows - 1))
            weights[row, others] = fit.predict(z[[row]])
        squares = (y - weights @ y) ** 2
        rho = (weights**2 @ squares).sum() / squares.sum()
        found = left_out_path(sample).variance_shares[place]
        assert found == pytest.approx(rho / (1 + rho), rel=1e-6)


def test_the_learnt_share_of_equal_eigenvalues_solves_its_quadratic():
    d, n, penalties = 30, 51, np.geomspace(1e-5, 1e5, 50)
    shares = PopulationSpectrum(np.ones(1), np.array([d]), penalties).learnt_shares(n)[:, 0]
    b = n - 1 + d + penalties
    np.testing.assert_allclose(shares, 2 * (n - 1) / (b + np.sqrt(b**2 - 4 * d * (n - 1))), 1e-9)


@pytest.mark.parametrize("rows", [50, 120])
def test_the_estimated_spectrum_gives_the_degrees_of_freedom_of_a_larger_sample(rows):
    small, large = sample_of(*linear(rows, 80)), sample_of(*linear(4 * rows, 80, seed=1))
    spectrum = estimate_population(small)
    predicted = spectrum.learnt_shares(large.rows) @ spectrum.counts
    measured = (large.eigenvalues / (large.eigenvalues + spectrum.penalties[:, None])).sum(axis=1)
    np.testing.assert_allclose(predicted, measured, rtol=0.1)


@pytest.mark.parametrize("common", [1e3, 1e6])
def test_a_factor_that_is_common_to_all_columns_does_not_hide_the_signal(common):
    """The noise has the variance 0.09, and least squares adds d/(n − d) of that."""
    rng = np.random.default_rng(0)
    z = rng.standard_normal((200, 20))
    y = z[:, 0] - z[:, 1] + 0.3 * rng.standard_normal(200)
    forecast = forecast_arrays(common * rng.standard_normal((200, 1)) + z, y)
    assert forecast.today.error == pytest.approx(0.09 / 0.895, abs=2 * forecast.today.error_se)
    assert forecast.at([1600]).ratio[0] == pytest.approx(0.895 / 0.987, abs=0.02)


def test_the_plain_ridge_is_scikit_learns():
    x, y = linear(90, 70)
    pipeline = make_pipeline(StandardScaler(), RidgeCV(60 * PENALTIES_PER_ROW)).fit(x[:60], y[:60])
    slopes, intercept = tuned_ridge(x[:60], y[:60])
    np.testing.assert_allclose(x @ slopes + intercept, pipeline.predict(x), atol=1e-8)


@pytest.mark.parametrize(("rows", "columns"), [(80, 20), (50, 60)])
def test_a_simulation_lies_in_the_range_and_on_the_curve_of_the_true_signal(rows, columns):
    x, y = linear(20_000, columns, noise=0.5)
    rng = np.random.default_rng(0)

    def error(n):
        fits = [tuned_ridge(x[drawn], y[drawn]) for drawn in rng.integers(15_000, size=(100, n))]
        return np.median([np.mean((y[15_000:] - x[15_000:] @ b - a) ** 2) for b, a in fits])

    truth = error(4 * rows) / error(rows)
    pilots = [forecast_arrays(x[each], y[each]) for each in rng.integers(20_000, size=(12, rows))]
    found = np.array([numbers(pilot)[1] for pilot in pilots])
    # A wide pilot cannot tell a faint signal from noise, so the curve is tested apart from that.
    known = np.zeros_like(pilots[0].curves.posterior)
    known[np.abs(ALIGNMENTS).argmin(), np.abs(SIGNAL_TO_NOISE - 4).argmin()] = 1
    told = [replace(pilot.curves, posterior=known).ratio_and_range(4 * rows)[0] for pilot in pilots]
    assert np.median(told) == pytest.approx(truth, rel=0.05)
    assert np.mean((found[:, 1] <= truth) & (truth <= found[:, 2])) >= 0.75


@pytest.mark.parametrize("shape", [(30, 1), (60, 59), (60, 60), (40, 900), (3000, 4)])
def test_the_curve_falls_from_one_within_its_range(shape):
    forecast = forecast_arrays(*linear(*shape))
    ratios = forecast.at(np.geomspace(shape[0] + 0.01, forecast.largest_size, 25))
    assert ratios.ratio[0] == pytest.approx(1, abs=1e-3)
    assert np.all(np.diff(ratios.ratio) < 1e-4)
    assert np.all((ratios.low > 0) & (ratios.low < ratios.ratio))
    assert np.all((ratios.ratio <= ratios.high) & (ratios.high <= 1))
    for n in (shape[0], 8 * shape[0] + 1):
        with pytest.raises(ValueError, match="sizes must be above"):
            forecast.at([n])


def test_units_order_and_constant_columns_change_nothing():
    x, y = linear(70, 12)
    plain = forecast_arrays(x, y)
    moved = np.column_stack([(x + 1e4) * np.geomspace(1e-170, 1e170, 12), np.full(70, 0.1)])
    other = forecast_arrays(moved[::-1], 1e6 - 30 * y[::-1])
    np.testing.assert_allclose(numbers(other), numbers(plain), rtol=1e-6)
    assert other.today.error == pytest.approx(900 * plain.today.error, rel=1e-6)


@pytest.mark.parametrize("columns", [6, 70])
def test_todays_error_does_not_let_a_row_scale_its_own_columns(columns):
    x, y = linear(50, columns, noise=0.3)
    x[7, 0] = 300 * x[:, 0].std()
    penalty = columns * left_out_path(sample_of(x, y)).best_penalty

    def error(model, x):
        return np.mean((y - cross_val_predict(model, x, y, cv=LeaveOneOut())) ** 2)

    honest = error(make_pipeline(StandardScaler(), Ridge(penalty)), x)
    assert error(Ridge(penalty), standardised(x)) < 0.8 * honest
    assert forecast_arrays(x, y).today.error == pytest.approx(honest, rel=0.02)


def test_noise_is_seldom_taken_for_skill_and_a_signal_is_found():
    def skills(columns, noise, tries):
        tables = (linear(60, columns, seed, noise) for seed in range(tries))
        return sum(forecast_arrays(*table).today.has_skill for table in tables)

    assert skills(5, 1e6, 40) + skills(100, 1e6, 40) <= 3
    assert skills(5, 0.5, 10) == 10


def test_each_reason_for_no_forecast():
    x, y = linear(40, 5)
    wide = linear(20, 100)
    assert forecast_arrays(x[:29], y[:29]) is NoForecast.FEW_ROWS
    assert forecast_arrays(x[:30], y[:30]).rows == 30
    assert forecast_arrays(x, np.full(40, 0.1)) is NoForecast.CONSTANT_TARGET
    assert forecast_arrays(np.full((40, 30), 0.1), y) is NoForecast.CONSTANT_COLUMNS
    assert forecast_arrays(x, 3 + x @ np.arange(5)) is NoForecast.EXACT_FIT
    twice = (np.concatenate([part, part]) for part in wide)
    assert forecast_arrays(*twice) is NoForecast.FEW_DISTINCT_ROWS


def test_an_exact_fit_is_found_along_a_faint_direction_and_beside_a_class_of_one_row():
    x, y = linear(40, 5)
    x[:, 1], x[:, 2] = x[:, 0] + 1e-3 * y, np.arange(40) == 0
    assert forecast_arrays(x, y) is NoForecast.EXACT_FIT


def test_a_wide_forecast_does_not_rest_on_repeated_rows(monkeypatch):
    x, y = linear(60, 300)
    alone = forecast_arrays(x, y)
    repeated = np.vstack([x, x[:3] + 1e-3 * linear(3, 300, seed=1)[0]]), np.append(y, y[:3])
    forecast = forecast_arrays(*repeated)
    assert (forecast.rows, forecast.repeats) == (63, 3)
    np.testing.assert_allclose(numbers(forecast), numbers(alone), rtol=1e-9)

    monkeypatch.setattr(method, "is_repeat", lambda x, y: np.zeros(len(y), dtype=bool))
    assert np.abs(numbers(forecast_arrays(*repeated)) - numbers(alone)).max() > 0.1


def test_like_rows_with_other_targets_are_not_repeats():
    x, y = linear(60, 300)
    assert forecast_arrays(np.vstack([x, x[:3]]), np.append(y, y[:3] + 1)).repeats == 0


def test_rows_that_are_equal_by_chance_among_few_directions_are_not_repeats():
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=(60, 3)) @ rng.standard_normal((3, 40))
    assert forecast_arrays(x, rng.integers(2, size=60) * 1.0).repeats == 0


def test_memory_is_linear_in_the_rows():
    x, y = linear(20_000, 10)
    tracemalloc.start()
    forecast_arrays(x, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * len(y) * 300  # a matrix of all pairs of rows would take 20,000 numbers a row

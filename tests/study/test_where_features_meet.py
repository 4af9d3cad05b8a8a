"""Wrong numbers that arose where two features meet. Each keeps the right value."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.spatial.distance import cdist

import bagrisk
from bagrisk.core.arrays import Frozen
from bagrisk.montecarlo.replicate import run_replicate
from bagrisk.montecarlo.trial import Trial
from bagrisk.populations.kernels import Rbf
from bagrisk.populations.table import TableData
from tests.scenarios import on_table

ONE_FIT = {"sampling": "none", "bags": 1}


def table(name, **options):
    rows = pd.read_csv(Path(__file__).with_name("inputs") / f"{name}.csv.gz")
    return {"file": rows, "target": "y"} | options


def rows_of(name):
    return table(name)["file"]


@pytest.mark.parametrize("width", [6, 7.6, 40, 1e4])
def test_many_linear_features_have_the_risk_of_the_same_polynomial(width):
    spec = {"gamma": 2, "width": width, "ridge": [1e-3, 100, "best"]}
    ours = bagrisk.theory(spec, activation="identity")
    other = bagrisk.theory(spec, activation={"polynomial": [0, 1, 0]})
    assert ours["risk"].tolist() == approx(other["risk"].tolist(), rel=1e-7)
    if width == 6:
        assert ours["risk"][1:].tolist() == approx([0.968, 0.886], abs=1e-3)


@pytest.mark.parametrize("metric", ["gcv", "loo_error", "variance", "train_error", "df"])
def test_best_refuses_a_metric_that_only_one_end_of_its_range_has(metric):
    spec = ONE_FIT | {"gamma": 0.9, "signal": {"sparse": 0.1}, "lasso": "best", "minimize": metric}
    with pytest.raises(bagrisk.InputError, match=f"most values of lasso, there is no {metric}"):
        bagrisk.theory(spec)


@pytest.mark.parametrize(("d", "exponent"), [(20, 2), (200, 1), (8, 1)])
def test_a_link_has_no_theory_where_the_signals_strength_varies(d, exponent):
    spec = ONE_FIT | {"n": 100, "d": d, "covariance": {"power_law": exponent}, "ridge": 0.1}
    row = bagrisk.theory(spec, link="cube").iloc[0]
    assert np.isnan(row["risk"]) and "varies from draw to draw" in row["reason"]
    assert bagrisk.theory(spec, link="cube", signal={"power_law": 1})["risk"][0] > 0


def test_the_best_ridge_is_best_for_the_test_table():
    spec = ONE_FIT | {"data": table("collinear"), "test_data": rows_of("collinear_test"), "n": 100}
    errors = bagrisk.theory(spec, ridge=["best", 0.0002, 5])["test_error"]
    assert errors[0] <= errors[2] < 0.19 < 0.3 < errors[1]


def test_a_huge_column_does_not_override_a_small_penalty():
    spec = ONE_FIT | {"data": table("one_huge_column", standardize=False), "n": 80}
    errors = bagrisk.theory(spec, ridge=[0, 0.01, 1])["test_error"]
    assert errors.tolist() == approx([1.36, 1.34, 1.82], abs=0.08)


@pytest.mark.parametrize(
    ("name", "standardize", "kernel"),
    [("mixed_scales", False, {"polynomial": 2}), ("smooth", True, {"rbf": 0.01})],
)
def test_a_kernel_has_no_theory_where_rounding_decides(name, standardize, kernel):
    spec = {"data": table(name, standardize=standardize), "kernel": kernel, "n": 200}
    row = bagrisk.theory(spec).iloc[0]
    assert np.isnan(row["test_error"]) and "rounding" in row["reason"]


def test_a_kernel_of_low_rank_keeps_its_theory_with_no_penalty():
    spec = ONE_FIT | {"data": table("mixed_scales"), "n": 100}
    by_kernel = bagrisk.theory(spec, kernel={"polynomial": 1})["test_error"][0]
    assert by_kernel == approx(bagrisk.theory(spec)["test_error"][0], rel=1e-4)


def test_a_class_that_is_rare_in_training_and_common_in_the_test_table_is_seen():
    data = table("rare_class", standardize="table")
    spec = ONE_FIT | {"data": data, "n": 600}
    row = bagrisk.theory(spec, test_data=rows_of("rare_class_test")).iloc[0]
    assert np.isnan(row["test_error"]) and row["absent"] > 0.5
    assert bagrisk.theory(spec)["test_error"][0] > 0


@pytest.mark.parametrize("intercept", [True, False])
def test_the_scatter_of_test_rows_is_the_same_by_columns_and_by_a_kernel(intercept):
    data = table("collinear", standardize="table", intercept=intercept)
    spec = ONE_FIT | {"data": data, "test_data": rows_of("collinear_test"), "n": 12, "ridge": 0.01}
    by_columns, by_kernel = (
        bagrisk.theory(spec, **more)["scatter"][0]
        for more in ({}, {"kernel": lambda a, b: a @ b.T})
    )
    assert by_columns == approx(by_kernel, rel=1e-3)


@pytest.mark.parametrize("d", range(10, 20))
def test_a_square_gaussian_sketch_of_a_tall_table_is_least_squares(d):
    spec = {"n": 88, "sampling": "none", "signal": np.ones(d) / d**0.5}
    found = bagrisk.theory(spec, column_sampling="gaussian")
    assert found["norm2"][0] == pytest.approx(1 + d / (88 - d))


def test_a_constant_that_would_round_the_features_away_is_refused():
    with pytest.raises(bagrisk.InputError, match="rounding would hide"):
        bagrisk.theory(gamma=0.4, width=1.5, activation={"polynomial": [1e20, 2]})


@pytest.mark.parametrize(
    "ridges", [[1e-16], [1e-12], np.geomspace(1e-18, 1e-9, 30).tolist()], ids=len
)
@pytest.mark.parametrize("sampling", ["none", "exponential"])
def test_gcv_at_a_tiny_penalty_is_its_limit_and_not_rounding(ridges, sampling):
    spec = {"n": 60, "gamma": 3, "sampling": sampling, "bags": 2, "metrics": ["gcv"], "reps": 2}
    plateau = bagrisk.simulate(spec, ridge=1e-8)["gcv"][0]
    assert bagrisk.simulate(spec, ridge=ridges)["gcv"].to_numpy() == approx(plateau, rel=1e-4)


@pytest.mark.parametrize("intercept", [True, False])
def test_a_kernel_with_no_penalty_averages_the_copies_of_a_row(intercept):
    """If the copies' features differed by rounding, the fit would use that to tell them apart."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((120, 3))
    y = x.sum(axis=1) + rng.standard_normal(120)
    x[80:90] = x[:10]
    train, test = TableData(*map(Frozen, (x[:90], y[:90], x[90:], y[90:]))), x[90:]
    found = on_table(train, 90, sampling="none", kernel=Rbf(0.5), intercept=intercept)
    merged = np.r_[(y[:10] + y[80:90]) / 2, y[10:80]]
    kernel = np.exp(-0.5 / 3 * cdist(np.vstack([x[:80], test]), x[:80], "sqeuclidean"))
    of_y, of_one = np.linalg.solve(kernel[:80], np.c_[merged, np.ones(80)]).T
    level = intercept * of_y.sum() / of_one.sum()
    errors = kernel[80:] @ (of_y - level * of_one) + level - y[90:]
    trial = Trial(found, None, 0, 1)
    measured = run_replicate([trial], 0)[0, trial.columns.index("test_error")]
    assert measured == approx(np.mean(errors**2), rel=1e-4)

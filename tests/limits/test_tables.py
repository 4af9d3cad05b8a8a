"""The theory of a real table: against a separate implementation, its own other form, and limits."""

from dataclasses import replace
from functools import cache, partial
from importlib.resources import files
from math import inf
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from bagrisk.core.arrays import Frozen
from bagrisk.learners.losses import LOGISTIC, LOSSES, SQUARED, Huber
from bagrisk.limits.optimum import _limiting_value, tuned
from bagrisk.limits.table import theory
from bagrisk.limits.table.bases import ColumnBasis, KernelBasis
from bagrisk.limits.table.smoothers import Grams
from bagrisk.limits.theories import limit_of
from bagrisk.metrics import ON_REQUEST, metrics_of
from bagrisk.montecarlo.replicate import run_replicate
from bagrisk.montecarlo.trial import Trial
from bagrisk.populations.kernels import Kernel, Laplace, PolynomialKernel, Rbf
from bagrisk.populations.table import TableData
from bagrisk.study.real_tables import RawTable, prepared
from tests.scenarios import features, limits, on_table

REFERENCE = Path(__file__).with_name("reference")


@cache
def table(name, head):
    path = (
        REFERENCE / "letter.csv" if name == "letter" else files("bagrisk.data") / f"{name}.csv.gz"
    )
    rows = pd.read_csv(path)[:head]
    y = rows.pop("y").to_numpy(float)
    return prepared(RawTable(rows.to_numpy(float), y), {}, 0)


def split(data, rows):
    x, y = data.x.array, data.y.array
    return TableData(*map(Frozen, (x[:rows], y[:rows], x[rows:], y[rows:])))


@pytest.mark.parametrize("row", pd.read_csv(REFERENCE / "table.csv").to_dict("records"))
def test_the_reference_values(row):
    found = on_table(
        table(row["table"], row["head"]),
        row["n"],
        kernel=Rbf(1) if row["kernel"] == "rbf" else None,
        loss=LOSSES[row["loss"]],
        **{name: row[name] for name in ("intercept", "ridge", "sampling", "theta", "bags")},
    )
    limit = limit_of(found)
    values = limit.metrics | limit.diagnostics
    if row["loss"] == "squared":
        values["gaussian_test_error"] = limit_of(replace(found, equivalent="gaussian")).metrics[
            "test_error"
        ]
    accuracy = {"scatter": {"rel": 0.05}, "absent": {"abs": 1e-4}}
    for name, expected in list(row.items())[10:]:
        assert np.isnan(expected) or values[name] == approx(
            expected, **accuracy.get(name, {"rel": 1e-6})
        )


class Inner(Kernel):
    def __call__(self, left, right, d):
        return left @ right.T


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("loss", [SQUARED, Huber(0.5), LOGISTIC])
@pytest.mark.parametrize("has_test_rows", [False, True])
def test_the_two_forms_agree(intercept, loss, has_test_rows):
    data = split(table("letter", 300), 200) if has_test_rows else table("letter", 200)
    settings = {"ridge": 0.1, "bags": 3, "intercept": intercept, "loss": loss}
    by_columns, by_kernel = (
        limit_of(on_table(data, 80, kernel=k, **settings)) for k in (None, Inner())
    )
    assert by_columns.metrics and by_kernel.metrics == approx(by_columns.metrics, rel=1e-5)
    assert by_kernel.diagnostics == approx(by_columns.diagnostics, rel=0.05, abs=1e-5)


def test_rows_of_high_leverage_keep_their_digits():
    rng = np.random.default_rng(0)
    x = np.c_[rng.standard_normal((40, 3)), np.eye(40)[:, :2]]
    values, weights = rng.random(40), rng.uniform(0.5, 1, 40)
    by_columns, by_kernel = (
        basis.smoother(weights, 1e-5).transfer(values)
        for basis in (
            ColumnBasis(x, x[:0], True),
            KernelBasis(Grams(x @ x.T, x[:0], x[:0, 0]), True),
        )
    )
    assert by_columns == approx(by_kernel, rel=1e-3)


def test_a_distant_corner_is_the_squared_loss():
    settings = {"ridge": 0.05, "bags": 4, "sampling": "multinomial"}
    squared, huber = (
        limit_of(on_table(table("protein", 400), 90, loss=k, **settings))
        for k in (SQUARED, Huber(1e4))
    )
    assert huber.metrics["test_error"] == approx(squared.metrics["test_error"], rel=1e-5)


@pytest.mark.parametrize("equivalent", ["rows", "gaussian"])
@pytest.mark.parametrize(("n", "ridge"), [(40, 0), (400, 0), (150, 0.3)])
def test_a_large_normal_table_has_the_limits_of_normal_rows(equivalent, n, ridge):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((12_000, 80))
    data = TableData(Frozen(x), Frozen(x[:, 0] + rng.standard_normal(len(x))))
    found = replace(on_table(data, n, intercept=False, ridge=ridge, bags=3), equivalent=equivalent)
    expected = limits(80 / n, ridge=ridge, bags=3)
    for name in ("test_error", "train_error"):
        assert limit_of(found).metrics[name] == approx(expected[name], rel=0.03)


def measured(found, reps, further=()):
    trial = Trial(found, None, 0, draws=1, further=further)
    return pd.DataFrame([run_replicate([trial], i)[0] for i in range(reps)], columns=trial.columns)


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {"ridge": 0.02, "sampling": "multinomial"},
        {"ridge": 0.001, "kernel": Laplace(1)},
        {"ridge": 0.05, "loss": Huber(0.5), "sampling": "subsample"},
        {"ridge": 0.05, "loss": LOGISTIC, "intercept": False},
        {"ridge": 0.01, "loss": LOGISTIC, "kernel": PolynomialKernel(2), "sampling": "exponential"},
        {"ridge": 0.05, "features": features(0.5)},
    ],
    ids=lambda settings: " ".join(settings),
)
@pytest.mark.parametrize("has_test_rows", [False, True])
def test_it_is_right_on_real_rows(settings, has_test_rows):
    data = split(table("letter", 600), 300) if has_test_rows else table("letter", 300)
    found = on_table(data, 120, bags=3, **settings)
    limit, values = limit_of(found), measured(found, 150, ON_REQUEST)
    reported = limit.metrics.keys() & metrics_of(found)
    for name in reported:
        expected, error = (
            limit.metrics[name],
            np.hypot(values[name].sem(), limit.errors.get(name, 0.0)),
        )
        # The theory is an approximation, and is coarser for this small part of the error.
        share = 0.08 if name == "member_variance" else 0.02
        assert values[name].mean() == approx(expected, abs=share * expected + 3 * error), name
    assert {"test_error", "error_rate"} <= reported
    assert ("log_loss" in reported) == (settings.get("loss") == LOGISTIC)


def test_it_is_withheld_where_a_few_rows_carry_the_error(monkeypatch):
    found = on_table(table("digits", 1500), 100, sampling="none")
    limit = limit_of(found)
    assert (
        not limit.metrics
        and "scatter" in limit.refusal.problem
        and "ridge" in limit.refusal.problem
    )
    assert limit.diagnostics["scatter"] > 0.1


def test_a_rare_class_with_a_large_effect_is_seen_by_absent(monkeypatch):
    rng = np.random.default_rng(0)
    x = np.c_[rng.standard_normal((600, 2)), np.arange(600) < 12]
    data = prepared(RawTable(x, x @ [1, 1, 10] + rng.standard_normal(600)), {}, 0)
    found = on_table(data, 100, sampling="none", ridge=0.01)
    limit = limit_of(found)
    monkeypatch.setattr(theory, "MOST_SCATTER", inf)
    assert "rare class" in theory.RowByRowTheory().limit(found).refusal.problem
    monkeypatch.setattr(theory, "MOST_ABSENT", inf)
    unchecked = theory.RowByRowTheory().limit(found).metrics["test_error"]
    too_low_by = measured(found, 1500)["test_error"].mean() / unchecked - 1
    assert too_low_by > 0.05 and limit.diagnostics["absent"] == approx(too_low_by, rel=0.5)


def test_nearly_separable_labels_get_no_theory():
    found = on_table(table("digits", 500), 150, sampling="none", ridge=1e-6, loss=LOGISTIC)
    assert limit_of(found).refusal


def test_a_linear_table_forms_no_matrix_of_all_its_rows():
    """That would take 80 GB."""
    x = np.random.default_rng(0).standard_normal((100_000, 2))
    data = TableData(Frozen(x[:, :1]), Frozen(x.sum(axis=1)))
    assert limit_of(on_table(data, 200, sampling="none")).metrics["test_error"] == approx(
        1.01, 0.02
    )


@pytest.mark.parametrize("n", [15, 60, 200])
def test_the_best_ridge_is_the_least_on_a_grid(n):
    found = on_table(table("letter", 400), n, sampling="none", ridge=0.5)
    value = partial(theory.RowByRowTheory().rough_value, metric="test_error")
    grid = [value(found.with_setting("ridge", ridge)) for ridge in np.geomspace(1e-3, 100, 60)]
    assert value(tuned(found, {"ridge"})) <= min(grid) * (1 + 1e-4)


@pytest.mark.parametrize("n", [25, 90])
def test_the_best_theta_on_random_features_is_the_least_on_a_grid(n):
    """The valleys are found on one draw of the features, and the value is the mean over four."""
    settings = {"sampling": "subsample", "bags": 20, "features": features(20 / n)}
    found = on_table(table("letter", 300), n, **settings)
    value = partial(_limiting_value, metric="test_error")
    grid = [value(found.with_setting("theta", theta)) for theta in np.linspace(0.07, 1, 40)]
    assert value(tuned(found, {"theta"})) <= min(grid) * (1 + 1e-4)

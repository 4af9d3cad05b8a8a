"""The scikit-learn classes."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, PolynomialFeatures, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from bagrisk import BaggedRidge, BaggedRidgeCV


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.standard_normal((25, 40)) * rng.uniform(0.1, 9, 40)).add_prefix("x")
    return x, 3 + x["x0"] + rng.standard_normal(25)


@pytest.mark.slow
@parametrize_with_checks(
    [
        BaggedRidge(),
        BaggedRidge(sampling="bernoulli", bags=5),
        BaggedRidge(sampling="exponential", bags=3, ridge=0.01, standardize=True),
        BaggedRidge(column_share=0.9, bags=5),
        BaggedRidgeCV(bags=3),
        BaggedRidgeCV(theta=[0.5, 1], bags=3),
    ]
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_on_all_rows_it_is_scikit_learn_s_ridge(table):
    ours = BaggedRidge(theta=1, ridge=0.4).fit(*table)
    assert ours.coef_ == approx(Ridge(alpha=25 * 0.4).fit(*table).coef_)
    assert ours.loo_error_ == approx(-RidgeCV(alphas=[25 * 0.4]).fit(*table).best_score_)


def test_standardize_is_a_scaler_in_a_pipeline(table):
    piped = make_pipeline(StandardScaler(), BaggedRidge()).fit(*table)
    own = BaggedRidge(standardize=True).fit(*table)
    assert own.predict(2 * table[0]) == approx(piped.predict(2 * table[0]))
    assert own.feature_names_in_.tolist() == list(table[0])


def test_it_chooses_what_the_command_does(cli, table):
    table[0].assign(y=table[1]).to_csv("t.csv", index=False)
    cli("fit t.csv --target y --seed 4 --folds 0")
    written = pd.read_csv("outputs/t/coefficients.csv")["coefficient"]
    model = BaggedRidgeCV(random_state=4).fit(*table)
    assert [model.intercept_, *model.coef_] == approx(written.tolist())


def test_single_precision_input_is_solved_in_double():
    x = np.array([[1, 1, 0], [1, 1 + 2**-12, 0]], dtype=np.float32)
    model = BaggedRidge(theta=1, ridge=1e-12 / 2, fit_intercept=False)
    assert model.fit(x, np.float32([0, 2**-12])).coef_ == approx([-0.99993, 0.99993, 0], abs=1e-5)


@pytest.mark.parametrize(
    "bad",
    [
        {"theta": 2},
        {"bags": 0.5},
        {"sampling": "x"},
        {"ridge": [1, 2]},
        {"fit_intercept": "False"},
        {"standardize": "no"},
    ],
)
def test_bad_parameters(table, bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        BaggedRidge(**bad).fit(*table)


def test_a_negative_seed_is_refused(table):
    with pytest.raises(ValueError, match="Seed must be between"):
        BaggedRidge(random_state=-1).fit(*table)


def test_groups_are_left_out_together(table):
    (x, y), groups = table, [f"g{row // 3}" for row in range(25)]
    ours = BaggedRidge(theta=1, ridge=0.4).fit(x, y, groups=groups)
    theirs = cross_val_predict(Ridge(alpha=25 * 0.4), x, y, groups=groups, cv=LeaveOneGroupOut())
    assert ours.loo_predictions_ == approx(theirs)


@pytest.mark.parametrize(("rows", "doses"), [(160, 8), (80, 4)])
def test_without_groups_every_row_is_independent(rows, doses):
    dose = (np.arange(rows) % doses)[:, None] * 1.0
    y = np.sin(dose[:, 0]) + np.random.default_rng(0).standard_normal(rows)
    pipeline = make_pipeline(PolynomialFeatures(3), BaggedRidge()).fit(dose, y)
    assert pipeline[-1].groups_.tolist() == [*range(rows)]


def test_a_sparse_x_is_fitted_as_the_dense_one(table):
    classes, y = (np.arange(25) % 6)[:, None], table[1]
    sparse, dense = (
        make_pipeline(OneHotEncoder(sparse_output=is_sparse), BaggedRidge()).fit(classes, y)
        for is_sparse in (True, False)
    )
    assert sparse.predict(classes) == approx(dense.predict(classes))


@pytest.mark.slow
def test_the_command_does_not_need_scikit_learn():
    script = "import sys, bagrisk.commands.fit; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


@pytest.mark.parametrize("sampling", ["subsample", "bernoulli", "exponential"])
@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("scale", [1e7, 1e9, 1e11])
def test_one_huge_column_in_a_wide_table_costs_no_digits(sampling, intercept, scale):
    """A column that is far larger than the rest is as good as unpenalised, whatever its size."""
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((40, 60)), rng.standard_normal(25)
    found = []
    for size in (2e4, scale):
        scaled = x * np.r_[size, np.ones(59)]
        model = BaggedRidge(sampling=sampling, fit_intercept=intercept, bags=5).fit(scaled[:25], y)
        found.append(np.r_[model.predict(scaled), model.loo_predictions_])
    assert found[1] == approx(found[0], abs=1e-4)

"""A table's curves: no leak from the test rows, tuning as a person would, groups and time."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.impute import SimpleImputer
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bagrisk
from bagrisk.core.arrays import Frozen
from bagrisk.core.streams import Streams
from bagrisk.ensembles.bag import Bag
from bagrisk.learners.tuned_ridge import TunedRidge
from bagrisk.linalg.design import Design
from bagrisk.populations.splits import RANDOM_ROWS, ConsecutiveRows, WholeGroups
from bagrisk.populations.table import TableData
from bagrisk.study.findings import mean_and_whole_error
from tests import made_up

ONE_FIT = {"sampling": "none", "bags": 1}


def with_rare_values(rows=120, gaps=0.0):
    """A few huge values set the scales of most columns."""
    rng = np.random.default_rng(0)
    x = rng.standard_normal((rows, 8))
    y = x[:, :3].sum(axis=1) + rng.standard_normal(rows)
    x[:, 2:] *= np.where(rng.random((rows, 6)) < 0.02, 100, 1)
    x[rng.random(x.shape) < gaps] = np.nan
    return pd.DataFrame(x).add_prefix("x").assign(y=y)


def as_data(table, **options):
    return {"file": table, "target": "y", "groups": "none"} | options


def by_pipeline(table, n, reps, *steps):
    """The test error of each of our replicates' splits, as scikit-learn has it."""
    x, y, errors = table.drop(columns="y").to_numpy(), table["y"].to_numpy(), []
    for replicate in range(reps):
        train, test = RANDOM_ROWS.draw(
            Streams(0, replicate).named("rows of a table", len(y)), len(y), n
        )
        fit = make_pipeline(*steps).fit(x[train], y[train])
        errors.append(np.mean((fit.predict(x[test]) - y[test]) ** 2))
    return np.array(errors)


@pytest.mark.parametrize("standardize", [True, False])
def test_scales_and_medians_come_from_the_training_rows_alone(standardize):
    table = with_rare_values(gaps=0.1).assign(rare=[1.0] * 2 + [0.0] * 118)
    data = as_data(table, missing="median", standardize=standardize)
    ours = bagrisk.replicates(ONE_FIT | {"data": data, "n": 25, "ridge": 0.2, "reps": 10})
    steps = SimpleImputer(strategy="median"), StandardScaler(with_std=standardize), Ridge(25 * 0.2)
    assert ours["test_error"].to_numpy() == approx(by_pipeline(table, 25, 10, *steps), rel=1e-8)


def test_the_whole_tables_scales_can_still_be_asked_for():
    table = with_rare_values()
    spec = ONE_FIT | {"data": as_data(table, standardize="table"), "n": 25, "ridge": 0.2, "reps": 9}
    scaled = ((table - table.mean()) / table.std(ddof=0)).assign(y=table["y"])
    expected = by_pipeline(scaled, 25, 9, Ridge(25 * 0.2))
    assert bagrisk.replicates(spec)["test_error"].to_numpy() == approx(expected, rel=1e-8)


def test_rescaling_is_what_a_plain_loop_finds_and_withholds_the_theory():
    table, rng = with_rare_values(), np.random.default_rng(1)
    x = table.drop(columns="y").to_numpy()
    sets = (x[rng.permutation(120)[:60]] for _ in range(3000))
    expected = np.mean([np.mean(x.var(axis=0) / rows.var(axis=0)) for rows in sets]) - 1
    row = bagrisk.theory(ONE_FIT | {"data": as_data(table), "n": 60, "ridge": 1}).iloc[0]
    assert row["rescaling"] == approx(expected, rel=0.25)
    assert np.isnan(row["test_error"]) and "rescaling" in row["reason"]
    tame = bagrisk.theory(
        ONE_FIT | {"data": as_data(table[["x0", "x1", "y"]]), "n": 60, "ridge": 1}
    )
    assert 0 < tame["rescaling"][0] < 0.05 and tame["test_error"][0] > 0


@pytest.mark.parametrize("n", [12, 60])
@pytest.mark.parametrize("d", [5, 40])
def test_loo_is_what_ridge_cv_does(n, d):
    rng = np.random.default_rng(d)
    x = rng.standard_normal((200, d)) * rng.uniform(1, 50, d)
    table = pd.DataFrame(x).add_prefix("x").assign(y=x[:, 0] / 20 + rng.standard_normal(200))
    ours = bagrisk.replicates(
        ONE_FIT | {"data": as_data(table), "n": n, "ridge": "loo", "reps": 15}
    )
    theirs = by_pipeline(table, n, 15, StandardScaler(), RidgeCV(np.geomspace(1e-3, 1e5, 1500)))
    assert np.median(np.abs(ours["test_error"] / theirs - 1)) < 0.003
    assert ours["test_error"].mean() == approx(theirs.mean(), rel=0.02)


@pytest.mark.parametrize("intercept", [False, True])
@pytest.mark.parametrize("d", [4, 30])
def test_an_ensembles_penalty_is_the_best_by_refitting_without_each_row(intercept, d):
    rng = np.random.default_rng(3)
    x, weights = rng.standard_normal((20, d)), rng.poisson(1, (3, 20)).astype(float)
    y = x[:, :4].sum(axis=1) + rng.standard_normal(20) + intercept

    def error(penalty):
        def without(row):
            fits = (Ridge(penalty, fit_intercept=intercept) for _ in weights)
            own = weights * (np.arange(20) != row)
            return np.mean(
                [f.fit(x, y, w).predict(x[[row]]) for f, w in zip(fits, own, strict=True)]
            )

        return np.mean([(y[row] - without(row)) ** 2 for row in range(20)])

    learner, bags = TunedRidge(3, intercept), [Bag(each) for each in weights]
    (penalty,) = learner.best_penalties(Design(x), y[:, None], bags)
    assert error(penalty) <= min(map(error, np.geomspace(0.01, 300, 8))) * (1 + 1e-4)
    first = next(learner.fit(Design(x), y[:, None], bags, rng))
    expected = Ridge(penalty, fit_intercept=intercept).fit(x, y, weights[0]).coef_
    assert first.slopes[:, 0] == approx(expected)


@pytest.mark.slow
@pytest.mark.parametrize("ensemble", [ONE_FIT, {"theta": 0.7, "bags": 3}])
def test_on_made_up_rows_loo_tends_to_the_best_for_its_estimate(ensemble):
    spec = ensemble | {"n": 150, "gamma": 0.8, "r": 2, "covariance": {"eigenvalues": [4, 0.25]}}
    best = bagrisk.theory(spec, ridge="best", minimize="loo_error")["risk"][0]
    assert bagrisk.theory(spec, ridge="loo")["risk"][0] == approx(best)
    assert bagrisk.compare(spec, ridge="loo", within=0.1, jobs=1)["verdict"][0] == "agree"


@pytest.mark.parametrize(
    "other",
    [
        {"loss": "huber"},
        {"lasso": 1},
        {"sampling": "gaussian"},
        {"m": 5, "feature_draw": "independent"},
    ],
)
def test_loo_is_refused_where_it_has_no_closed_form(other):
    with pytest.raises(bagrisk.InputError, match="loo tunes least squares"):
        bagrisk.simulate({"gamma": 1, "ridge": "loo"} | other)


@pytest.mark.slow
@pytest.mark.parametrize("standardize", [True, "table"])
def test_best_is_chosen_by_simulation_where_the_theory_does_not_hold(standardize):
    rng = np.random.default_rng(0)
    x = (rng.random((150, 40)) < 0.03) * 1.0
    y = x @ rng.standard_normal(40) * 3 + 0.1 * rng.standard_normal(150)
    data = as_data(pd.DataFrame(x).add_prefix("x").assign(y=y), standardize=standardize)
    spec = ONE_FIT | {"data": data, "n": 60, "reps": 60}
    waiting = bagrisk.theory(spec, ridge="best").iloc[0]
    assert np.isnan(waiting["ridge_used"]) and np.isnan(waiting["test_error"])
    table = bagrisk.simulate(spec, ridge=["best", 1e-4, 0.01, 0.1, 1, 10, 1000], jobs=1)
    assert table["test_error"][0] < 1.02 * table["test_error"][1:].min()
    chosen = bagrisk.simulate(spec, ridge=table["ridge_used"][0], jobs=1)
    # In the sweep it lies on a path with the other penalties, which changes its last digits.
    assert chosen["test_error"][0] == approx(table["test_error"][0], rel=1e-8)


def test_the_choice_of_best_is_not_made_on_the_reported_replicates():
    spec = ONE_FIT | {"data": as_data(with_rare_values()), "n": 15, "ridge": "best"}
    few, more = (bagrisk.simulate(spec, reps=reps)["ridge_used"][0] for reps in (1, 2))
    assert few == more


def test_whole_groups_are_drawn_and_other_groups_tested():
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.repeat(np.arange(9), np.arange(1, 10)))
    split = WholeGroups(Frozen(labels))
    for n in range(1, split.most_training_rows(45) + 1):
        train, test = split.draw(rng, 45, n)
        assert len({*train}) == n and {*test} == {*np.flatnonzero(~np.isin(labels, labels[train]))}
        cut = [k for k in {*labels[train]} if (labels[train] == k).sum() <= k]
        assert len(test) and len(cut) <= 1


def test_consecutive_rows_are_tested_on_strictly_later_ones():
    rng, times = np.random.default_rng(0), np.repeat(np.arange(20), 3)
    split = ConsecutiveRows(Frozen(times))
    for n in range(1, split.most_training_rows(60) + 1):
        train, test = split.draw(rng, 60, n)
        assert (np.diff(train) == 1).all() and len(train) == n and len(test) == 6
        assert times[test].min() == times[train].max() + 1


@pytest.mark.parametrize(
    ("make", "flag"), [(made_up.replicates, "groups"), (made_up.walks, "time")]
)
def test_rows_that_belong_together_show_no_skill_and_have_no_theory(make, flag):
    table = make(np.random.default_rng(4))
    data = {"file": table, "target": "y"}
    spec = ONE_FIT | {"n": len(table) // 2, "kernel": "rbf", "ridge": 1e-4, "reps": 40}
    mixed = bagrisk.simulate(spec, data=data | {flag: "none"})["test_error"][0]
    assert bagrisk.simulate(spec, data=data)["test_error"][0] > 2 * mixed
    with pytest.raises(bagrisk.InputError, match="held out by groups or in time"):
        bagrisk.theory(spec, data=data)


def test_least_squares_on_two_classes_has_no_log_loss():
    row = bagrisk.simulate(ONE_FIT | {"data": "digits", "n": 200, "ridge": 1, "reps": 3}).iloc[0]
    assert 0 < row["error_rate"] < 0.2 and "log_loss" not in row


def test_the_whole_error_is_about_the_scatter_from_table_to_table():
    rng, means, errors = np.random.default_rng(0), [], []
    for _ in range(300):
        y = rng.standard_normal(100)
        table = TableData(Frozen(y[:, None]), Frozen(y))
        draws = (table.ready(*table.divided(rng, 90)) for _ in range(40))
        values = np.array([np.mean((test - train.mean()) ** 2) for _, train, _, test in draws])
        mean, error = mean_and_whole_error(values, table, 90)
        means.append(mean)
        errors.append(error)
    assert np.mean(errors) == approx(np.std(means), rel=0.15)


@pytest.mark.slow
def test_the_default_figure_answers_three_questions(cli):
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, (200, 3))
    y = x[:, 0] + 2 * np.sin(2 * x[:, 1]) + 0.3 * rng.standard_normal(200)
    pd.DataFrame(x).add_prefix("x").assign(y=y).to_csv("t.csv", index=False)
    said = cli("plot --data t.csv --target y --reps 10 --jobs 1").stdout
    words = " ".join(said.split())
    assert "Fitted to 180 of your 200 rows" in words and "% lower for tuned RBF kernel" in words
    assert "With twice your" in said.split("\n\n")[-1]
    assert max(map(len, said.splitlines())) <= 80

    drawn = pd.read_csv("outputs/t-curves/figure.csv")
    assert drawn["series"].nunique() == 5
    forecast = drawn[drawn["source"] == "forecast"]
    assert {*forecast["series"]} == {"tuned ridge"} and forecast["x"].iloc[[0, -1]].tolist() == [
        200,
        1600,
    ]
    ratio = bagrisk.forecast("t.csv", "y", n=1600)["ratio"][0]
    assert forecast["value"].iloc[-1] / forecast["value"].iloc[0] == approx(ratio)

    before = Path("outputs/t-curves/simulation.csv").read_bytes()
    record = json.loads(Path("outputs/t-curves/run.json").read_text(encoding="utf-8"))
    Path("again.yaml").write_text(json.dumps(record["spec"]))
    cli("plot again.yaml --jobs 1")
    assert Path("outputs/again/simulation.csv").read_bytes() == before


@pytest.mark.slow
@pytest.mark.parametrize(
    ("flags", "labels"),
    [
        ({"ridge": 1}, ["all rows, λ = 1", "subsample, θ = 0.5, B = 30, λ = 1"]),
        ({"lasso": 0.1}, ["all rows, λ₁ = 0.1", "subsample, θ = 0.5, B = 30, λ₁ = 0.1"]),
    ],
)
def test_the_default_figure_names_what_a_flag_has_made_of_its_estimators(flags, labels):
    figure = bagrisk.plot(data=with_rare_values(), target="y", n=[30, 60], reps=2, jobs=1, **flags)
    legend = [text.get_text() for each in figure.legends for text in each.get_texts()]
    assert {*labels, "predicting the mean"} <= {*legend}
    assert not {"least squares", "tuned ridge", "tuned RBF kernel"} & {*legend}


def test_best_is_drawn_between_whole_sizes():
    spec = {"data": {"name": "protein", "rows": 200}, "n": [30, 61], "ridge": "best"}
    assert bagrisk.plot(spec, sampling="none", simulate=False).axes[0].lines

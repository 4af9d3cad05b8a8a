"""A user's own parameters, predictors and metrics; and the estimates from the training rows."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

import bagrisk
from bagrisk.core import user_code
from bagrisk.core.user_code import UserCode
from tests.scenarios import study_of

pytestmark = [
    pytest.mark.usefixtures("blank_figures"),
    pytest.mark.filterwarnings("ignore::bagrisk.Note"),
]
SMALL = {"n": 30, "d": 6, "bags": 3, "reps": 3}
ESTIMATES = ["df", "gcv", "loo_error"]


def step(X, y, weights, t):
    return t * X.T @ (weights * y) / weights.sum()


def ridge_fit(X, y, weights, ridge):
    return np.linalg.solve(
        (weights * X.T) @ X + len(y) * ridge * np.eye(X.shape[1]), X.T @ (weights * y)
    )


def test_a_parameter_sweeps_and_is_a_column():
    table = bagrisk.simulate(SMALL, member=step, params={"t": [1, 2, 0.5]})
    assert table["params.t"].tolist() == [1, 2, 0.5]
    assert (table["norm2"] / table["norm2"][0]).tolist() == approx([1, 4, 0.25])


def test_each_kind_of_code_gets_the_parameters_that_it_asks_for():
    class Constant(bagrisk.Sampling):
        def __init__(self, k):
            self.k = k

        def draw(self, rng, n):
            return np.full(n, float(self.k))

        def law(self):
            return bagrisk.weight_law([self.k], [1])

    def risk(spec, **settings):
        return bagrisk.theory(spec, **settings).filter(regex="^(risk|test_error)$").iloc[0, 0]

    spec, k = {"gamma": 2, "ridge": 1}, {"k": 4}
    assert risk(spec, sampling=Constant, params=k) == approx(
        risk(spec, sampling="none", ridge=0.25)
    )
    assert risk(spec, link=lambda x, k: k * x, params=k) == approx(risk(spec, r=4))
    ours = risk(spec, width=1, activation={"polynomial": [0, 4]})
    assert risk(spec, width=1, activation=lambda x, k: k * x, params=k) == approx(ours)
    spec = {"data": {"name": "protein", "rows": 100}, "n": 40, "ridge": 4}
    assert risk(spec, kernel=lambda a, b, k: k * a @ b.T, params=k) == approx(
        risk(spec, ridge=1), 1e-5
    )
    assert (
        bagrisk.theory(gamma=1, bags=1, formula=lambda **all: all["k"], params=k)["formula_risk"][0]
        == 4
    )


def test_an_estimator_gets_them_by_set_params_as_they_are_written():
    spec = SMALL | {"response": "logistic", "sampling": "none"}
    swept = bagrisk.simulate(spec, member=LogisticRegression(), params={"C": 0.1, "max_iter": 50})
    assert (
        swept["log_loss"][0]
        == bagrisk.simulate(spec, member=LogisticRegression(C=0.1))["log_loss"][0]
    )
    cases = study_of(SMALL, member=step, params={"t": {"from": 1, "to": 3, "points": 3}}).cases
    assert [repr(case.settings["params"]["t"]) for case in cases] == ["1", "2", "3"]


@pytest.mark.parametrize(
    ("written", "passed"),
    [
        ([0.33, 1], "[0.33, 1.0]"),
        ([1, {"from": 0.2, "to": 0.4, "points": 2}], "[1.0, 0.2, 0.4]"),
        ([1, 0.5, 1.0], "[1.0, 0.5]"),
        ([1, 1.0, 1], "[1, 1.0]"),
        ([1, 2, np.inf], "[1, 2, inf]"),
    ],
)
def test_a_list_with_a_fraction_is_all_fractions(written, passed):
    cases = study_of(SMALL, member=step, params={"t": written}).cases
    assert repr([case.settings["params"]["t"] for case in cases]) == passed


@pytest.mark.parametrize(
    ("spec", "shown"),
    [
        ("params: {t: [1, 1.0]}", ["1", "1.0"]),
        ("params: [{t: 1}, {t: 1.0}, {t: 0.5}]", ["1", "1.0", "0.5"]),
        ("params: {t: [0.33, 1]}", ["0.33", "1.0"]),
        ("cases: [{params: {t: 1}}, {params: {t: [1.0, 2.0]}}]", ["1", "1.0", "2.0"]),
        ("cases: [{params: {t: [1, 2]}}, {member: null}]", ["1", "2", ""]),
    ],
)
def test_the_tables_show_what_was_passed(cli, spec, shown):
    Path("my.py").write_text(
        "def typed(X, y, weights, t):\n    return [{int: 1, float: 2}[type(t)] + (t != 1)]\n"
    )
    Path("s.yaml").write_text(f"n: 20\nd: 1\nbags: 1\nreps: 2\nmember: typed\n{spec}")
    printed = cli("simulate s.yaml --plugin my.py").stdout
    table = pd.read_csv("outputs/s/simulation.csv", dtype={"params.t": str}, keep_default_na=False)
    assert table["params.t"].tolist() == shown
    own = table[table["params.t"] != ""]
    returned = [1 + ("." in text) + (float(text) != 1) for text in own["params.t"]]
    assert own["norm2"].tolist() == approx(np.square(returned))
    assert set(own["params.t"]) <= set(printed.split())


def test_a_case_that_takes_no_parameter_is_run_once():
    spec = SMALL | {"params": {"t": [1, 2]}, "cases": [{"member": step}, {"ridge": 1}]}
    assert bagrisk.simulate(spec)["params.t"].fillna(0).tolist() == [1, 2, 0]


@pytest.mark.slow
def test_a_member_gets_settings_at_its_size_but_keeps_its_own_defaults():
    def member(X, y, weights, d, eigenvalues, bags, sigma=7):
        assert (d, eigenvalues.tolist(), sigma) == (X.shape[1], [2] * d, 7)
        return np.full(d, float(bags))

    spec = SMALL | {"covariance": {"eigenvalues": [2]}, "member": member}
    assert bagrisk.simulate(spec, bags=[1, 3])["norm2"].tolist() == [6, 54]
    assert bagrisk.simulate(spec, r=0, within=0.2, budget=5)["at"][0] == "limit"


def test_arguments_that_differ_in_one_late_digit_are_other_code():
    code, long = UserCode("step", step), np.ones(5000)
    changed = long + 1e-15 * (np.arange(5000) == 2500)
    values = [1, 1.0, 1 + 1e-15, long, changed, {"file": long}, {"file": changed}]
    assert len({code.given({"t": value}) for value in values}) == len(values)
    assert code.given({"t": long}) == code.given({"t": long.copy()})


def test_the_points_of_a_curve_do_not_each_pickle_the_code(monkeypatch):
    pickles, pickled = [], user_code.pickled
    monkeypatch.setattr(user_code, "pickled", lambda thing: pickles.append(thing) or pickled(thing))
    bagrisk.plot(SMALL, member=step, formula=lambda t: t, params={"t": [0.1, 4]})
    assert len(pickles) == 2


def test_a_formula_gets_a_fixed_beta():
    spec = {"n": 30, "covariance": {"ar1": 0.5}, "formula": lambda beta: beta[1]}
    assert bagrisk.theory(spec, signal=np.r_[1.0, 2, 3])["formula_risk"][0] == approx(2)
    with pytest.raises(bagrisk.InputError, match="it asks for beta, which this case does not have"):
        bagrisk.theory(spec, d=3)


def test_from_yaml_with_a_plugin(cli):
    Path("my.py").write_text(
        "def step(X, y, weights, T):\n    return T * X.T @ (weights * y) / weights.sum()\n"
        "def size(coefficients):\n    return coefficients @ coefficients\n"
        "def law(T, gamma):\n    return {'size': T * T * gamma}\n"
    )
    Path("s.yaml").write_text(
        "n: 30\ngamma: [0.2, 0.5]\nreps: 3\nmember: step\nformula: law\nmetrics: size\n"
        "params: {T: [1, 2, 8]}\nplot:\n  - {x: params.T, y: size}\n"
        "  - {x: gamma, y: risk, where: {params.T: [2, 8]}}\n"
    )
    cli("plot s.yaml --plugin my.py")
    figure = pd.read_csv("outputs/s/figure.csv")
    assert set(figure["series"]) == {"gamma = 0.2", "gamma = 0.5", "params.T = 2", "params.T = 8"}
    curve = figure.query("source == 'formula' and series == 'gamma = 0.5'")
    assert {1, 2, 8} < set(curve["x"]) <= set(range(1, 9))  # it may be a count, and so stays whole
    assert curve["value"].tolist() == approx((curve["x"] ** 2 / 2).tolist())
    Path("again.json").write_text(
        json.dumps(json.loads(Path("outputs/s/run.json").read_text())["spec"])
    )
    cli("simulate again.json --plugin my.py")
    assert (
        Path("outputs/again/simulation.csv").read_text()
        == Path("outputs/s/simulation.csv").read_text()
    )
    assert "params.T" in cli("theory s.yaml --plugin my.py --params '{T: [3, 4]}'").stdout


def test_a_function_of_new_rows_is_measured_as_its_coefficients_are():
    def as_function(X, y, weights, ridge):
        coefficients = ridge_fit(X, y, weights, ridge)
        return lambda rows: rows @ coefficients

    spec = SMALL | {"ridge": 0.1, "test_n": 50_000, "covariance": {"ar1": 0.5}, "column_share": 0.5}
    exact, sampled = (
        bagrisk.simulate(spec, member=each).iloc[0] for each in (ridge_fit, as_function)
    )
    names = ["risk", "bias", "variance", "train_error"]
    assert sampled[names].tolist() == approx(exact[names].tolist(), 0.01)
    assert np.isnan(sampled["norm2"])


def test_only_a_fit_that_is_linear_in_y_has_a_bias():
    neighbours, tree = (
        bagrisk.simulate(SMALL, member=each).iloc[0]
        for each in (KNeighborsRegressor(2), DecisionTreeRegressor())
    )
    assert neighbours["bias"] + neighbours["variance"] == approx(neighbours["risk"])
    assert tree["risk"] > 0 and np.isnan(tree["bias"])


def test_an_estimator_that_is_linear_only_near_the_data_is_not_taken_for_linear():
    class Clipped(Ridge):
        def fit(self, X, y):
            self.most_ = np.abs(super().fit(X, y).coef_ @ X.T).max() * 1.5
            return self

        def predict(self, X):
            return np.clip(X @ self.coef_, -self.most_, self.most_)

    assert np.isnan(bagrisk.simulate(SMALL, member=Clipped(), sampling="none")["norm2"][0])


@pytest.mark.slow
@pytest.mark.parametrize("on_table", [False, True])
def test_bagged_trees_match_a_plain_loop(on_table):
    spec = {"n": 60, "bags": 4, "sampling": "multinomial", "reps": 150}
    spec |= {"data": {"name": "protein", "rows": 500}} if on_table else {"d": 3, "r": 2}
    ours = bagrisk.simulate(spec, member=DecisionTreeRegressor(), params={"max_depth": 3}).iloc[0]
    rng, errors = np.random.default_rng(0), []
    data = study_of(spec).cases[0].population.data if on_table else None
    for _ in range(600):
        if on_table:
            x, y = (
                part.array[order] for order in [rng.permutation(500)] for part in (data.x, data.y)
            )
        else:
            x = rng.standard_normal((500, 3))
            y = x @ rng.normal(0, 2 / 3**0.5, 3) + rng.standard_normal(500)
        bags = rng.integers(60, size=(4, 60))
        fits = [
            DecisionTreeRegressor(max_depth=3).fit(x[bag], y[bag]).predict(x[60:]) for bag in bags
        ]
        errors.append(np.mean((np.mean(fits, axis=0) - y[60:]) ** 2))
    error = np.hypot(ours["test_error_se"], np.std(errors) / 600**0.5)
    assert abs(ours["test_error"] - np.mean(errors)) < 3 * error < 0.1 * np.mean(errors)


@pytest.mark.parametrize("sampling", ["multinomial", "none"])
def test_a_metric_gets_one_fitted_ensemble(sampling):
    def gap(X, y, beta, weights, members, coefficients, ridge, bags, k):
        assert weights.shape == (bags, 30) and coefficients == approx(members.mean(axis=0))
        assert members == approx(np.array([ridge_fit(X, y, each, ridge) for each in weights]))
        return k * np.std(y - X @ beta)

    spec = SMALL | {"d": 50, "r": 3, "sigma": 0.01, "ridge": 0.2, "covariance": {"ar1": 0.5}}
    table = bagrisk.simulate(spec, sampling=sampling, metrics=[gap], params={"k": [100, 200]})
    assert table["gap"][0] == approx(1, 0.3) and table["gap"][1] == approx(2 * table["gap"][0])
    assert (table["gap_se"] > 0).all()


@pytest.mark.slow
def test_a_metric_is_judged_against_a_formula():
    def power(y):
        return np.mean(y**2)

    spec = {"n": 60, "gamma": 1, "r": 2, "bags": 20, "metrics": [power], "judge": "power"}
    for value, verdict in [(5, "agree"), (6, "disagree")]:
        for at in ("size", "limit"):
            table = bagrisk.compare(
                spec, formula=lambda v=value: {"power": v}, within=0.1, at=at, bags=2
            )
            assert table["verdict"].tolist() == [verdict]


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"params": {"t": 1}}, "no code of yours takes t"),
        ({"member": step, "params": {"t": 1, "u": 2}}, "no code of yours takes u"),
        ({"member": DecisionTreeRegressor(), "params": {"depth": 2}}, "takes depth"),
        ({"member": step, "params": {"theta": 1}}, "theta is a name of bagrisk's"),
        ({"member": step, "params": {"t": "long"}}, "params.t: 'long' is not allowed"),
        ({"member": step}, "its argument t is no setting"),
        ({"member": lambda X, y, w: lambda rows: rows}, r"(?s)shape \(30, 6\).*case is n = 30"),
        ({"member": lambda X, y, w, t: y[:6] * t, "params": {"t": "inf"}}, "(?s)NaN.*t: inf"),
        (
            {"member": DecisionTreeRegressor(), "params": {"max_depth": -1}},
            "(?s)Tree.*max_depth: -1",
        ),
        ({"metrics": [lambda y: y]}, "must return one number"),
        ({"metrics": [lambda y, r: 1 / int(r - 2)], "r": 2}, "(?s)ZeroDivisionError.*r = 2"),
        ({"metrics": [lambda y: 1], "bags": "inf"}, "needs a finite bags"),
        ({"metrics": [lambda weights: 1], "sampling": "gaussian"}, "it asks for weights, which"),
        ({"metrics": [lambda beta: 1], "width": 1}, "it asks for beta, which"),
        ({"metrics": [lambda members: 1], "member": DecisionTreeRegressor()}, "asks for members"),
        ({"metrics": [lambda sigma: 1], "data": "protein", "d": None}, "it asks for sigma"),
        ({"metrics": [lambda Y: 1]}, "its argument Y is no setting"),
        ({"formula": lambda r: np.nan, "r": 3}, "(?s)NaN for the risk.*r = 3"),
        ({"minimize": "gcv"}, "nothing is best"),
        ({"minimize": "gcv", "ridge": "best", "sampling": "gaussian"}, "no gcv for this case"),
        ({"judge": "gcv", "lasso": 1}, "there is no gcv"),
    ],
)
def test_faults_are_named_with_their_case(settings, problem):
    with pytest.raises(bagrisk.InputError, match=problem):
        bagrisk.simulate(SMALL | settings)


@pytest.mark.parametrize(
    "name", ["risk", "gamma", "risk_se", "theta_used", "mine_se", "mine_limit"]
)
def test_a_metric_cannot_take_the_place_of_another_column(name):
    def mine(y):
        return y[0]

    def other(y):
        return 1

    other.__name__ = name
    with pytest.raises(bagrisk.InputError, match=f"{name} is a name of bagrisk's"):
        bagrisk.simulate(SMALL, metrics=[mine, other])


def test_what_is_finished_before_a_fault_is_kept(cli):
    Path("my.py").write_text("def f(X, y, w):\n    assert len(y) > 20\n    return X[0]\n")
    command = "simulate --plugin my.py --member f --gamma 1 --bags 1 --reps 2 --jobs 1"
    assert "n = 10" in cli(f"{command} --n 10,30", status=2).stderr
    table = pd.read_csv("outputs/default/simulation.csv")
    assert table["risk"].isna().tolist() == [True, False] and "my.py, line 2" in table["reason"][0]
    assert "Reused 2 of 2" in cli(f"{command} --n 30").stderr


@pytest.mark.slow
@pytest.mark.parametrize("sampling", ["subsample", "multinomial"])
@pytest.mark.parametrize(
    "settings",
    [
        {"gamma": 0.25, "ridge": 0.2, "bags": 3},
        {"gamma": 2, "bags": 3},
        {"gamma": 2, "bags": "inf"},
    ],
)
def test_the_estimates_agree_with_their_limits(sampling, settings):
    table = bagrisk.compare(
        {"n": 100} | settings, sampling=sampling, judge=ESTIMATES, within=0.03, jobs=1
    )
    assert table["verdict"].tolist() == ["agree"] * 3, table["reason"]


@pytest.mark.parametrize(
    "settings",
    [
        {"gamma": 1, "column_share": 0.5, "covariance": {"ar1": 0.5}},
        {"gamma": 1, "test_covariance": {"eigenvalues": [9, 1]}},
        {"gamma": 1, "link": "relu", "r": 2},
        {"gamma": 1, "width": 0.8, "feature_draw": "independent", "test_n": 10},
        {"profile": np.repeat([[1.0, 0.1], [0.3, 6]], 50, axis=1)},
        {"data": {"name": "digits", "rows": 400, "standardize": "table"}},
        {
            "data": {"name": "digits", "rows": 300, "standardize": "table"},
            "kernel": {"rbf": 1},
            "ridge": 0.001,
        },
    ],
)
def test_the_estimates_in_every_theory_of_least_squares(settings):
    spec = {"n": 100, "bags": 2, "ridge": 0.2, "sampling": "multinomial"} | settings
    measured = bagrisk.simulate(spec, reps=40, metrics=ESTIMATES).iloc[0]
    for name, limit in bagrisk.theory(spec).iloc[0][ESTIMATES].items():
        assert abs(measured[name] - limit) < 0.02 * limit + 3 * measured[f"{name}_se"]


def test_the_estimates_are_measured_only_on_request_and_change_nothing_else():
    plain, asked = bagrisk.simulate(SMALL), bagrisk.simulate(SMALL, plot={"y": "gcv"})
    assert "gcv" not in plain and asked["gcv"][0] > 0 and asked["risk"][0] == plain["risk"][0]


def test_there_is_no_gcv_where_all_rows_are_interpolated():
    spec = SMALL | {"d": 60, "sampling": "none", "metrics": ESTIMATES}
    for row in (bagrisk.theory(spec).iloc[0], bagrisk.simulate(spec).iloc[0]):
        assert row["df"] == 1 and np.isnan(row["gcv"]) and row["loo_error"] > 1


def test_tuning_by_gcv_costs_nothing_only_for_an_infinite_ensemble():
    spec = {"gamma": 2, "r": 2, "theta": "best", "bags": [3, "inf"], "minimize": ["risk", "gcv"]}
    table = bagrisk.theory(spec).set_index(["bags", "minimize"])
    assert table["risk"][np.inf, "gcv"] == approx(table["risk"][np.inf, "risk"], 1e-8)
    assert table["risk"][3, "gcv"] > 1.01 * table["risk"][3, "risk"]
    grid = bagrisk.theory(spec, bags=3, minimize=None, theta=np.linspace(0.01, 0.99, 99))
    assert table["gcv"][3, "gcv"] == approx(grid["gcv"].min(), 1e-3)

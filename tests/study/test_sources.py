"""The risk by its sources: against a separate implementation, closed forms and simulation."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.tree import DecisionTreeRegressor

import bagrisk
from bagrisk.metrics import SOURCES

REFERENCE = pd.read_csv(Path(__file__).parents[1] / "limits/reference/sources.csv")
PARTS = list(SOURCES)
BAGGED = {"n": 200, "gamma": 1.5, "sampling": "subsample", "theta": 0.6, "ridge": 0.2, "r": 1.5}
TABLE = {"data": {"name": "protein", "rows": 600, "standardize": "table"}, "gamma": None, "r": None}
PROFILE = np.repeat([[3, 0.2], [0.3, 1.5]], 60, axis=1)
FAMILIES = {
    "least squares": {"ridge": 0, "sampling": "multinomial"},
    "columns": {"column_share": 0.5, "covariance": {"eigenvalues": [3, 0.5]}},
    "a dense sketch": {"column_share": 0.5, "column_sampling": "gaussian"},
    "masks": {"column_share": 0.5, "covariance": {"ar1": 0.5}},
    "a shift": {"covariance": {"eigenvalues": [3, 0.5]}, "test_covariance": "identity"},
    "a link": {"link": "relu"},
    "a profile": {"profile": PROFILE, "gamma": None},
    "shared features": {"width": 1, "features": "surrogate"},
    "independent features": {"width": 1, "features": "surrogate", "feature_draw": "independent"},
    "linear features": {"width": 1, "activation": "identity"},
    "huber": {"loss": {"huber": 1}},
    "lasso": {"lasso": 0.5, "signal": {"sparse": 0.3}},
    "logistic": {"loss": "logistic", "response": "logistic"},
    "a negative ridge": {"ridge": -0.05, "gamma": 3},
    "a table": TABLE | {"n": 100},
    "a kernel": TABLE | {"n": 100, "kernel": "rbf", "ridge": 0.01},
    "features of a table": TABLE | {"n": 100, "m": 30, "ridge": 0.05},
    "a loss on a table": TABLE | {"loss": {"huber": 5}},
}


def spec_of(row):
    spec = {name: row[name] for name in ("gamma", "r", "sigma", "sampling", "ridge")}
    spec["theta"] = None if row["sampling"] == "none" else row["theta"]
    spec["covariance"] = {"eigenvalues": list(map(float, row["eigenvalues"].split()))}
    return spec | {"signal": {"energy": list(map(float, row["energy"].split()))}}


@pytest.mark.parametrize("row", REFERENCE.to_dict("records"))
def test_the_reference_values(row):
    found = bagrisk.theory(spec_of(row)).iloc[0]
    assert list(found[PARTS]) == approx([row[name] for name in PARTS], rel=1e-7, abs=1e-20)
    if row["ridge"] < 0:
        assert found["edge"] == approx(row["edge"], rel=1e-7)


def test_least_squares_has_the_variances_of_the_inverse_wishart_law():
    found = bagrisk.theory({"gamma": 0.2, "sigma": 2, "theta": 0.5}).iloc[0]
    assert list(found[PARTS]) == approx([0, 4 * 0.2 / 0.8, 4 * (0.2 / 0.3 - 0.2 / 0.8)])


@pytest.mark.parametrize("family", FAMILIES)
def test_the_parts_add_up_and_do_not_depend_on_the_bags(family):
    table = bagrisk.theory(BAGGED | FAMILIES[family], bags=[1, 3, "inf"])
    whole = table["risk" if "risk" in table else "test_error"]
    parts = table[PARTS].to_numpy()
    assert parts[:, 0] + parts[:, 1] + parts[:, 2] / [1, 3, np.inf] == approx(whole, rel=1e-12)
    assert parts[0] == approx(parts[2], rel=0.02 if family == "masks" else 1e-6)
    assert (parts > 0).all()


@pytest.mark.slow
@pytest.mark.parametrize("family", FAMILIES)
def test_each_part_agrees_with_simulation(family):
    verdicts = bagrisk.compare(BAGGED | FAMILIES[family], bags=4, judge=PARTS, within=0.05, jobs=1)
    assert list(verdicts["verdict"]) == ["agree"] * 3


@pytest.mark.slow
def test_bagged_trees_match_a_plain_double_loop():
    n, d, sets, members, rng = 40, 3, 900, 6, np.random.default_rng(0)
    beta, new = np.array([1, 0.5, 0]), rng.standard_normal((1000, d))
    tree = DecisionTreeRegressor(max_depth=3, random_state=0)
    predictions = np.empty((sets, members, len(new)))
    for own in predictions:
        x = rng.standard_normal((n, d))
        y = x @ beta + rng.standard_normal(n)
        for member in own:
            rows = rng.permutation(n)[: n // 2]
            member[:] = tree.fit(x[rows], y[rows]).predict(new)
    of_members = predictions.var(axis=1, ddof=1).mean()
    of_means = predictions.mean(axis=1).var(axis=0, ddof=1).mean()
    bias = np.mean((predictions.mean(axis=(0, 1)) - new @ beta) ** 2) - of_means / sets
    spec = {"n": n, "signal": beta, "sampling": "subsample", "theta": 0.5, "reps": 200}
    found = bagrisk.simulate(spec, member=tree, metrics=PARTS, jobs=1).iloc[0]
    assert list(found[PARTS]) == approx(
        [bias, of_means - of_members / members, of_members], rel=0.12
    )


def test_they_are_measured_only_on_request_and_change_nothing_else():
    spec = BAGGED | {"n": 40, "gamma": 0.5, "reps": 3}
    plain, asked = bagrisk.simulate(spec), bagrisk.simulate(spec, metrics="data_variance")
    assert not {*PARTS} & {*plain} and {*PARTS} & {*asked} == {"data_variance"}
    assert asked["risk"][0] == plain["risk"][0]


def test_two_training_sets_that_leave_no_row_give_a_reason():
    data = {"name": "protein", "rows": 40}
    found = bagrisk.simulate({"data": data, "n": 39, "ridge": 1, "reps": 5}, metrics=PARTS).iloc[0]
    assert np.isnan(found["squared_bias"]) and "two independent training sets" in found["reason"]


def drawn(cli, panel, **settings):
    spec = BAGGED | {"n": 60, "gamma": [0.2, 2], "bags": 5, "reps": 6, "plot": panel} | settings
    Path("mine.yaml").write_text(str(spec).replace("None", "null"))
    cli("plot mine.yaml")
    return (pd.read_csv(f"outputs/mine/{name}.csv") for name in ("figure", "theory", "simulation"))


def test_a_stack_of_the_sources_reaches_the_risk(cli):
    figure, theory, simulation = drawn(cli, {"stack": "sources"})
    top = figure[figure["metric"] == "member_variance_over_bags"].set_index("x")
    assert list(top.query("source == 'theory'")["value"][[0.2, 2]]) == approx(list(theory["risk"]))
    summed = simulation[PARTS].to_numpy() @ [1, 1, 1 / 5]
    assert list(top.query("source == 'simulation'")["value"]) == approx(list(summed))


def test_a_stack_of_metrics_adds_them_as_they_are(cli):
    figure, theory, _ = drawn(cli, {"stack": ["bias", "variance"]})
    top = figure.query("metric == 'variance' and source == 'theory'").set_index("x")["value"]
    assert list(top[[0.2, 2]]) == approx(list(theory["risk"]))


@pytest.mark.parametrize(
    ("panel", "message"),
    [
        ({"stack": "sources", "y": "risk"}, "no y"),
        ({"stack": ["sources", "risk"]}, "sources alone"),
        ({"stack": "sources", "x": "bags"}, "differ only in bags"),
    ],
)
def test_a_stack_that_would_mislead_is_refused(panel, message, tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text(str({"gamma": [1, 2], "bags": [1, 2], "simulate": False, "plot": panel}))
    with pytest.raises(bagrisk.InputError, match=message):
        bagrisk.plot(path)


@pytest.mark.parametrize(("gamma", "ridge", "ratio"), [(0.5, 0.005, 2.3), (2, 2, 0.43)])
def test_the_bootstrap_over_the_true_variance(cli, gamma, ridge, ratio):
    panel = {"y": "member_variance", "relative_to": {"sampling": "none", "metric": "data_variance"}}
    settings = {"sampling": "multinomial", "theta": None, "r": 1, "n": 200, "reps": 12}
    figure, *_ = drawn(cli, panel, gamma=gamma, ridge=ridge, **settings)
    values = figure.set_index("source")["value"]
    assert values["theory"] == approx(ratio, rel=0.02)
    assert values["simulation"] == approx(ratio, rel=0.15)

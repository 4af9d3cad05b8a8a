"""A table as the population: from flags, a spec and Python."""

import json
import re
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.linear_model import LinearRegression

import bagrisk
from bagrisk.execution import machine
from bagrisk.limits.table.bases import basis_bytes
from tests.fit.results import INPUTS
from tests.scenarios import study_of

pytestmark = pytest.mark.usefixtures("blank_figures")
SMALL = {"n": 40, "ridge": 0.1, "reps": 5, "bags": 2}
FLAGS = "--n 40 --ridge 0.1 --reps 5"


@pytest.fixture
def table(folder):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.standard_normal((120, 3)).round(3), columns=["a", "b b", "c: d"])
    table["soil"] = rng.choice(["clay", "sand"], 120)
    table["y"] = (table["a"] + (table["soil"] == "clay") + rng.standard_normal(120)).round(3)
    table.to_csv("t.csv", index=False)
    return table


def data_of(data, **settings):
    return study_of(SMALL | {"data": data} | settings).cases[0].population.data


def test_a_table_alone_gives_learning_curves(cli, table):
    cli("plot --data t.csv --target y --reps 5")
    figure = pd.read_csv("outputs/t-curves/figure.csv")
    assert set(figure["metric"]) == {"test_error"} and figure["series"].nunique() == 5
    assert {"theory", "simulation", "forecast", "forecast_low"} <= set(figure["source"])
    assert figure["x"][figure["source"] == "simulation"].agg(["min", "max"]).tolist() == [10, 108]
    theory = pd.read_csv("outputs/t-curves/theory.csv")
    assert {"scatter", "absent", "rescaling"} <= set(theory) and not {"risk", "bias"} & set(theory)
    Path("again.json").write_text(
        json.dumps(json.loads(Path("outputs/t-curves/run.json").read_text())["spec"])
    )
    cli("plot again.json")
    pd.testing.assert_frame_equal(pd.read_csv("outputs/again/theory.csv"), theory)


def test_every_way_to_give_it_reads_the_same(cli, table):
    expected = data_of({"file": "t.csv", "target": "y"})
    assert data_of({"file": table, "target": "y"}) == expected
    assert data_of((table.drop(columns="y"), table["y"])) == expected
    assert study_of(SMALL, data=table, target="y").cases[0].population.data == expected
    x = expected.x.array
    assert x.shape == (120, 5) and (x.mean(axis=0), x.var(axis=0)) == (
        approx(0, abs=1e-12),
        approx(1),
    )
    assert data_of((x, table["y"].to_numpy())).x.array == approx(x)


def test_fit_s_flags_and_messages(cli, table):
    table.assign(a=table["a"].mask(table.index == 3)).to_csv("t.csv", index=False)
    command = f"simulate --data t.csv --target y {FLAGS} --out out"
    assert "line 5, column 'a': the cell is empty" in cli(command, status=2).stderr
    for flags, d in [
        ("--missing median", 5),
        ("--drop a", 4),
        ("--features 'c: d' --features soil", 3),
    ]:
        cli(f"{command} {flags}")
        assert set(pd.read_csv("out/simulation.csv")["d"]) == {d}


def test_two_classes_are_signs_in_sorted_order(table):
    data = {"file": table, "target": "soil"}
    assert data_of(data).y.array.tolist() == np.where(table["soil"] == "sand", 1, -1).tolist()
    assert (data_of(data | {"positive": "clay"}).y.array == -data_of(data).y.array).all()
    verdicts = bagrisk.compare(SMALL, data=data, loss="logistic", reps=60)
    assert verdicts[["metric", "at", "verdict"]].iloc[0].tolist() == ["log_loss", "size", "agree"]


def test_rows_come_first_and_follow_the_seed():
    one, other = (data_of({"name": "digits", "rows": 100}, seed=seed).x.array for seed in (0, 1))
    assert len(one) == 100 and one.shape[1] < 62 and one.var(axis=0) == approx(1)
    assert not np.array_equal(one, other)


def test_another_table_is_scaled_as_the_first_is(table):
    data, other = {"file": table, "target": "y"}, table[::-1].iloc[:30, ::-1]
    found = data_of(data, test_data=other, n=120)
    assert found.test_x.array == approx(found.x.array[::-1][:30])
    settings = SMALL | {"data": data, "test_data": other, "n": 120, "sampling": "none"}
    assert bagrisk.theory(settings)["test_error"][0] == approx(
        bagrisk.simulate(settings)["test_error"][0]
    )
    with pytest.raises(bagrisk.InputError, match=r"no value of the target|not a finite number"):
        data_of(data, test_data=other.assign(y="many"))


def test_the_contents_are_part_of_the_identity(table):
    spec = SMALL | {"data": {"file": "t.csv", "target": "y"}}
    before = study_of(spec).identity()
    assert study_of(spec).identity() == before
    table.assign(y=table["y"] + 1).to_csv("t.csv", index=False)
    assert study_of(spec).identity() != before


def test_rows_that_belong_together_are_held_out_together(cli):
    flags = f"--data {(INPUTS / 'patient_numbers.csv').as_posix()} --target y --n 20 --ridge 1"
    assert "held out by groups" in cli(f"theory {flags}", status=2).stderr
    cli(f"theory {flags} --groups none")
    data = {"file": INPUTS / "patient_numbers.csv", "target": "y"}
    found = data_of(data, n=20)
    assert found.rows == 160 and len(set(found.split.labels.array)) == 40
    assert data_of(data | {"groups": "patient_id"}, n=20).split == found.split


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"n": 5000}, "has 5,000 rows, and n = 5,000 must be at most 4,999"),
        ({"kernel": {"rbf": 1}, "width": 1}, "cannot go with random features"),
        ({"kernel": {"rbf": 1}, "lasso": 0.1}, "cannot go with a lasso"),
        ({"kernel": lambda a, b: -a @ b.T}, "must be positive"),
        ({"sigma": 2}, "the data stand in place"),
        ({"gamma": 2}, "the table fixes d"),
        ({"judge": "risk"}, "there is no risk"),
        ({"at": "limit"}, "no limit"),
        ({"loss": "logistic"}, "a target of two values"),
        ({"data": None, "gamma": 1, "kernel": {"rbf": 1}}, "it needs a table"),
    ],
)
def test_what_makes_no_sense_is_refused(settings, problem):
    with pytest.raises(bagrisk.InputError, match=problem):
        bagrisk.compare(SMALL | {"data": "protein"} | settings)


def test_a_kernel_on_too_many_rows_is_refused_with_the_rows_that_fit(monkeypatch):
    monkeypatch.setattr(machine, "memory_bytes", lambda: 2e7)
    spec = SMALL | {"data": "protein", "kernel": {"rbf": 1}}
    with pytest.raises(bagrisk.InputError, match=r"give rows: \d+") as refusal:
        bagrisk.theory(spec)
    rows = int(re.search(r"rows: (\d+)", str(refusal.value))[1])
    assert bagrisk.theory(spec, rows=rows)["test_error"][0] > 0


def test_a_user_s_member_and_kernel(table):
    spec = SMALL | {"data": {"file": table, "target": "y"}}
    ours = bagrisk.simulate(spec, ridge=0)["test_error"][0]
    assert bagrisk.simulate(spec | {"ridge": None}, member=LinearRegression())["test_error"][
        0
    ] == approx(ours)
    for run in (bagrisk.theory, bagrisk.simulate):
        by_kernel = run(spec, kernel=lambda a, b: a @ b.T)["test_error"][0]
        assert by_kernel == approx(run(spec)["test_error"][0], 1e-6)


@pytest.mark.slow
def test_the_gaussian_equivalent_is_judged_like_any_formula():
    spec = {
        "data": {"name": "digits", "rows": 400, "standardize": "table"},
        "n": 300,
        "kernel": {"rbf": 1},
        "sampling": "none",
    }
    table = bagrisk.compare(spec, ridge=1e-4, reps=100, equivalent=["rows", "gaussian"])
    assert table["verdict"].tolist() == ["agree", "disagree"]


def test_best_is_not_bent_to_keep_the_theory(monkeypatch):
    spec = {"data": {"name": "protein", "rows": 301}, "n": 100, "sampling": "none", "ridge": "best"}
    spec["data"]["standardize"] = "table"
    optimum = bagrisk.theory(spec, bags=2)["ridge_used"][0]  # which no later call finds in a cache
    monkeypatch.setattr("bagrisk.limits.table.theory.MOST_SCATTER", 0.0005)  # the best has 0.0015
    with pytest.warns(bagrisk.Note, match="only a simulation can choose best"):
        assert bagrisk.theory(spec)[["ridge_used", "test_error"]].isna().all(axis=None)
    assert optimum / 2 < bagrisk.simulate(spec, jobs=1)["ridge_used"][0] < 2 * optimum


def test_the_estimate_of_memory_covers_a_sweep_over_kernels():
    spec = {"data": {"name": "digits", "rows": 300, "standardize": "table"}, "n": 50, "ridge": 0.01}
    bagrisk.theory(spec, kernel={"laplace": 1})  # for its imports
    cases = study_of(spec, kernel={"rbf": list(np.linspace(0.51, 2.01, 10))}).cases
    tracemalloc.start()
    assert all(case.theory.metrics for case in cases)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < basis_bytes(cases[0].population) < 2 * peak

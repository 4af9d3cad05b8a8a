"""Whatever is asked for has a value or a reason, and one bad case leaves the others whole."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

import bagrisk
from bagrisk.execution import machine

SMALL = {"n": 30, "d": 5, "reps": 6}
INPUTS = Path(__file__).with_name("inputs")


def test_each_reason_for_no_theory_has_its_own_count():
    smooth = pd.read_csv(INPUTS / "smooth.csv.gz")
    with pytest.warns(bagrisk.Note) as notes:
        table = bagrisk.theory(data=smooth, target="y", standardize="table", ridge=0)
    counts = table["reason"][table["reason"] != ""].value_counts()
    assert len(counts) > 1
    expected = {f"No theory is given for {count} case(s): {why}." for why, count in counts.items()}
    assert {str(note.message) for note in notes} == expected


@pytest.mark.parametrize(("threshold", "height"), [(1.75, 1), (2.2, 1), (1.75, 7)])
def test_a_metric_that_counts_a_rare_event_has_a_mean(threshold, height):
    def event(X):
        return height * float(X[0, 0] > threshold)

    spec = SMALL | {"reps": 100, "metrics": [event]}
    values, row = bagrisk.replicates(spec)["event"], bagrisk.simulate(spec).iloc[0]
    assert 0 < (values > 0).sum() < 5
    assert (row["event"], row["event_se"]) == approx((values.mean(), values.sem()))


@pytest.mark.parametrize(
    ("settings", "metric"),
    [
        ({"lasso": 0.5, "metrics": ["df", "gcv"]}, "gcv"),
        ({"member": DecisionTreeRegressor(), "metrics": "df"}, "df"),
        ({"sampling": "none", "d": 60, "metrics": "gcv"}, "gcv"),
        ({"member": KNeighborsRegressor(1), "delta": 0.5}, "adversarial_risk"),
    ],
)
def test_a_metric_that_was_asked_for_has_a_reason(settings, metric):
    row = bagrisk.simulate(SMALL | settings).iloc[0]
    assert np.isnan(row[metric]) and f"has no {metric}" in row["reason"] and row["risk"] > 0


def test_the_theory_says_why_it_lacks_a_metric_that_was_asked_for():
    assert "has no df" in bagrisk.theory(gamma=2, lasso=1, metrics="df")["reason"][0]


def test_intercept_is_refused_beside_a_member_that_it_cannot_change():
    with pytest.raises(bagrisk.InputError, match="intercept has no effect"):
        bagrisk.simulate(data="protein", n=30, intercept=False, member=KNeighborsRegressor(1))


def test_the_terminal_shows_every_metric_of_ones_own(cli, blank_figures):
    names = ["first_of_my_metrics", "second_of_my_metrics", "third_of_my_metrics"]
    Path("my.py").write_text("".join(f"def {name}(y):\n    return y[0]\n" for name in names))
    flags = f"--plugin my.py --metrics {','.join(names)} --gamma 1 --n 20 --reps 3"
    assert {*names} <= {*cli(f"simulate {flags}").stdout.split()}


@pytest.mark.parametrize("command", ["simulate", "plot", "compare"])
def test_a_bag_of_one_class_empties_its_own_case_alone(cli, blank_figures, command):
    pd.read_csv(INPUTS / "two_classes.csv.gz").to_csv("t.csv", index=False)
    flags = "--loss logistic --ridge 0.01 --n 4,100 --sampling none --bags 1 --reps 30 --out out"
    cli(f"{command} --data t.csv --target state {flags} --max-inconclusive 1")
    table = pd.read_csv("out/comparison.csv" if command == "compare" else "out/simulation.csv")
    table = table[table["ridge"] == 0.01]
    values = table["simulation" if command == "compare" else "log_loss"]
    assert {*table["n"][values.isna()]} == {4} and values.notna().any()
    assert command == "compare" or "one class" in table["reason"][values.isna()].iloc[0]


def test_a_failed_case_changes_no_bit_of_the_others():
    spec = {"n": 30, "gamma": 0.2, "response": "logistic", "loss": "logistic", "reps": 20}
    both, alone = bagrisk.simulate(spec, ridge=[0, 1]), bagrisk.simulate(spec, ridge=1)
    assert np.isnan(both["risk"][0]) and "separable" in both["reason"][0]
    assert both["risk"][1] == alone["risk"][0]


def test_a_case_with_no_minimiser_is_empty_beside_those_that_have_one():
    table = bagrisk.simulate({"n": 40, "gamma": [0.1, 2], "loss": "huber", "reps": 5})
    assert table["risk"].isna().tolist() == [False, True] and "minimiser" in table["reason"][1]


def test_an_estimator_that_fails_on_few_rows_is_measured_on_more():
    with pytest.warns(bagrisk.Note, match="n_neighbors"):
        table = bagrisk.simulate(SMALL | {"n": [4, 30], "member": KNeighborsRegressor(5)})
    assert table["risk"].isna().tolist() == [True, False]


def test_a_theory_beyond_memory_is_refused_with_its_size(cli, monkeypatch):
    monkeypatch.setattr(machine, "memory_bytes", lambda: 6e9)
    line = "theory --data protein --rows 3000 --n 100 --ridge 1 --m 500000 --dry-run"
    assert "GB of memory for 500,000 features" in cli(line, status=2).stderr


@pytest.mark.parametrize(
    "flags", ["--n 50 --bags 1000000000", "--n 5000 --bags 100000 --reps 10000 --ridge 1"]
)
def test_a_run_that_would_never_end_is_refused_with_its_time(cli, flags):
    assert " days of one core" in cli(f"simulate --gamma 1 {flags}", status=2).stderr


@pytest.mark.parametrize(("name", "number"), [("rbf", 1), ("laplace", 1), ("polynomial", 2)])
def test_a_kernels_bare_name_has_its_usual_number(name, number):
    spec = {"data": {"name": "protein", "rows": 100}, "n": 40, "ridge": 0.1}
    assert bagrisk.theory(spec, kernel=name).equals(bagrisk.theory(spec, kernel={name: number}))

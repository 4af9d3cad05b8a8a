"""A few large classes are a predictor, and a kernel finds groups that a linear fit does not."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.kernel_ridge import KernelRidge

from bagrisk.tables import trials
from bagrisk.tables.groups import Groups
from bagrisk.tables.leakage import KernelProbe
from bagrisk.tables.roles import ColumnFlags
from bagrisk.tables.training_data import read_training_data
from tests.fit.results import predictions, summary

pytestmark = pytest.mark.usefixtures("blank_figures", "folder")


def read(table, kinds=trials.LINEAR, **flags):
    table.to_csv("t.csv", index=False)
    return read_training_data(Path("t.csv"), ColumnFlags(["y"], **flags), trials=kinds)[0]


def graded(classes=8, rows=640, effect=1.0):
    """The noise has the variance 1, and each grade adds its own amount."""
    rng = np.random.default_rng(0)
    grade, (x, noise) = rng.integers(classes, size=rows), rng.standard_normal((2, rows))
    y = x + 3 * effect * np.cos(2.0 * grade) + noise
    return pd.DataFrame({"the grade": [f"g{code}" for code in grade], "x": x, "y": y})


def printed(cli, table, flags=""):
    table.to_csv("t.csv", index=False)
    return " ".join(cli(f"fit t.csv --target y --ridge 0.001 --out out {flags}").stdout.split())


@pytest.mark.parametrize("classes", [6, 8, 12])
def test_the_headline_is_for_known_classes_and_the_next_line_for_a_new_one(cli, classes):
    text = printed(cli, graded(classes))
    assert (summary()["held_out"], summary()["cv_error"]) == ("rows", approx(1, abs=0.15))
    assert "on new rows of known classes" in text and "give --groups 'the grade'" in text
    assert predictions(cli, "t.csv")["lower"].notna().all()
    offered = float(text.split("a trial fit has the error ")[1].split(",")[0])
    assert "on new groups" in printed(cli, graded(classes), "--groups 'the grade'")
    assert summary()["cv_error"] == approx(offered, rel=0.25)


def test_classes_that_do_not_matter_get_no_second_error(cli):
    text = printed(cli, graded(effect=0))
    assert "known classes of the grade" in text and "new class" not in text


@pytest.mark.parametrize(("classes", "rows"), [(8, 360), (60, 3000)])
def test_small_classes_and_many_classes_are_still_groups(classes, rows):
    data = read(graded(classes, rows), categories=["the grade"])
    assert (data.rows.groups.count, data.known_classes) == (classes, None)


@pytest.mark.parametrize("flags", [{}, {"drop": ["the grade"]}])
def test_a_file_that_is_sorted_by_its_classes_is_not_in_time(flags):
    data = read(graded().sort_values("the grade", kind="stable"), **flags)
    assert data.held_out is None and data.known_classes.if_new.partition.name == "the grade"


def test_a_walk_through_large_classes_is_still_in_time():
    table = graded().sort_values("the grade", kind="stable")
    table["y"] += np.random.default_rng(1).standard_normal(len(table)).cumsum()
    assert read(table).held_out.partition.name == "order"


def test_subjects_within_large_classes_are_still_held_out():
    rng, table = np.random.default_rng(1), graded(rows=160)
    table = pd.concat([table, pd.DataFrame(rng.standard_normal((160, 40))).add_prefix("z")], axis=1)
    table = pd.concat([table.assign(subject=rng.permutation(160) * 9)] * 4)
    table[["x", "y"]] += 0.1 * rng.standard_normal((640, 2))
    data = read(table)
    assert (data.rows.groups.count, data.known_classes.columns) == (160, ["the grade"])


def panel(people, seed=0):
    """Each person has six rows, five traits that hardly change, and a level of their own."""
    rng, person = np.random.default_rng(seed), np.arange(people).repeat(6)
    x = rng.standard_normal((people, 5))[person] + 0.2 * rng.standard_normal((len(person), 5))
    y = x[:, 0] + rng.standard_normal(people)[person] + rng.standard_normal(len(person))
    table = pd.DataFrame(x).add_prefix("x").assign(nr=rng.permutation(people)[person] * 3, y=y)
    return table.sample(frac=1, random_state=seed)


@pytest.mark.parametrize("people", [120, 1500])
def test_a_kernel_finds_people_whom_a_linear_fit_does_not(people, monkeypatch):
    sizes = []
    monkeypatch.setattr(
        trials, "KernelProbe", lambda x, y: sizes.append(len(y)) or KernelProbe(x, y)
    )
    assert read(panel(people)).held_out is None
    data = read(panel(people), trials.LINEAR_AND_KERNEL)
    assert (data.held_out.partition.name, data.rows.groups.count) == ("nr", people)
    assert "nr" not in data.columns and max(sizes) <= 1000


@pytest.mark.parametrize("seed", range(6))
def test_a_curved_effect_of_a_rounded_measurement_makes_no_groups(seed):
    rng, rows = np.random.default_rng(seed), [200, 600, 4000][seed % 3]
    x = rng.lognormal(0, 0.5, (rows, 3)).round(2)
    y = x[:, 0] ** 2 + np.sin(3 * x[:, 1]) + 0.3 * x[:, 0] * rng.standard_normal(rows)
    assert (
        read(pd.DataFrame(x).add_prefix("x").assign(y=y), trials.LINEAR_AND_KERNEL).held_out is None
    )


def test_the_kernel_s_held_out_error_is_that_of_refitting():
    table = panel(10)
    x, y = table.filter(like="x").to_numpy(), table["y"].to_numpy()
    z = x / x.std(axis=0)
    # A large constant in the kernel stands for an intercept with no penalty.
    gram = np.exp(-((z[:, None] - z) ** 2).mean(axis=2)) + 1e6

    def error(labels, penalty):
        squares = 0
        for label in set(labels):
            out, model = labels == label, KernelRidge(alpha=penalty, kernel="precomputed")
            model.fit(gram[~out][:, ~out], y[~out])
            squares += ((model.predict(gram[out][:, ~out]) - y[out]) ** 2).sum()
        return squares / len(y)

    penalties = 60 * np.geomspace(1e-7, 10, 25)[9:18]
    best = min(penalties, key=lambda penalty: error(np.arange(60), penalty))
    groups = Groups.of(table["nr"].to_numpy())
    assert KernelProbe(x, y).held_out_error(groups) == approx(error(groups.labels, best), rel=1e-4)


def test_a_few_dates_are_an_order_and_no_known_classes():
    table = graded()
    week = table.pop("the grade").str[1].astype(int)
    dates = pd.Timestamp("2021-01-04") + pd.to_timedelta(7 * week, unit="D")
    data = read(table.assign(date=dates, y=table["x"] + week**2), drop=["date"])
    assert data.rows.times is not None and data.known_classes is None

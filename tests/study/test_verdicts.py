"""Theory against simulation."""

import re
from dataclasses import replace
from math import inf

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import bagrisk
from bagrisk.study import resolved
from bagrisk.study.api import _study
from bagrisk.study.settings import ERRORS, SIMULATED
from tests.limits.printed import SelfConsistent


def test_a_theory_that_is_ten_percent_off_disagrees(cli, monkeypatch):
    command = "compare --n 200 --gamma 2 --bags 5 --reps 100"
    cli(command)
    limit_of = resolved.limit_of

    def inflated(scenario):
        limit = limit_of(scenario)
        return replace(limit, metrics=limit.metrics | {"risk": 1.1 * limit.metrics["risk"]})

    monkeypatch.setattr(resolved, "limit_of", inflated)
    assert "1 disagree" in cli(command, status=1).stdout
    assert pd.read_csv("outputs/default/comparison.csv")["verdict"].tolist() == ["disagree"]


def test_the_tolerance_follows_the_rule_at_the_sizes_simulated():
    row = bagrisk.compare(n=100, gamma=[1.504, 3], theta=0.5, bags=1, reps=30).iloc[0]
    risk, gap = (1 - 0.5 / 1.5) + 1 / (1.5 / 0.5 - 1), (1 - 0.5 / 1.5) * 50
    spread = stats.t.isf(0.001 / 2 / 2, 29) * row["se"] + (2 / gap + 2 * 25 / gap**2) * risk
    drift = 3 * (2 / 0.5 - 1) * (1 / 3 * 2 / 3) ** 2 / 100
    assert (row["theory"], row["tolerance"]) == approx((risk, spread + drift), rel=1e-9)


def test_the_drift_is_the_gap_that_simulation_finds():
    """Without it, the gap in ridge_distance2 would be a disagreement."""
    spec = {"n": 1000, "gamma": 0.004, "sigma": 0, "signal": {"top": 1}, "ridge": 0.3}
    spec |= {"sampling": "exponential", "entries": "student"}
    table = bagrisk.compare(spec, reps=8000, judge=["risk", "norm2", "ridge_distance2"])
    drift = _study(spec, {}).cases[0].limit_at_size.drift
    for row in table.itertuples():
        assert abs(row.simulation - row.theory) == approx(drift[row.metric], abs=3 * row.se)
        assert drift[row.metric] > 3 * row.se  # so that no gap at all would not pass
    assert set(table["verdict"]) == {"agree"}


def test_a_drift_as_large_as_the_limit_is_inconclusive():
    spec = {"gamma": 0.02, "ridge": 100, "sampling": "exponential", "judge": "ridge_distance2"}
    row = bagrisk.compare(spec, n=50, reps=400).iloc[0]
    assert row["verdict"] == "inconclusive"
    n = re.fullmatch(r"too few rows and columns; about n = (\d+) would settle it", row["reason"])[1]
    assert bagrisk.compare(spec, n=n, reps=2000)["verdict"][0] == "agree"


def test_classes_on_separate_columns_get_the_tolerance_of_their_own_rows(tmp_path):
    np.save(path := tmp_path / "blocks.npy", np.kron(np.eye(10), np.ones(10)))
    settings = {"sampling": "none", "bags": 1, "reps": 400}
    row = bagrisk.compare(n=300, profile={"file": path}, **settings).iloc[0]
    # Ten separate fits of 10 columns on 30 rows, whose exact variance is d/(n − d − 1).
    assert row["theory"] == approx(10 / 20)
    assert row["simulation"] == approx(10 / 19, abs=3 * row["se"])
    assert row["tolerance"] == approx(stats.t.isf(0.0005, 399) * row["se"] + 2 / 20 * row["theory"])
    assert row["verdict"] == "agree"


def test_all_inconclusive_fails_and_the_advice_settles_it(cli):
    command = "compare --gamma 0.75 --theta 0.6 --bags 1 --reps 100"
    n = re.search(r"about n = (\d+)", cli(f"{command} --n 60", status=1).stdout)[1]
    assert "1 agree" in cli(f"{command} --n {n}").stdout


def test_too_few_replicates():
    one, few = (bagrisk.compare(n=100, gamma=0.1, bags=1, reps=reps).iloc[0] for reps in (1, 3))
    assert (one["verdict"], few["verdict"]) == ("inconclusive",) * 2
    assert re.fullmatch(r"too few replicates; about reps = \d+ would settle it", few["reason"])


def test_the_threshold_itself():
    row = bagrisk.compare(n=20, gamma=1, sampling="none", bags=1).iloc[0]
    assert (row["theory"], row["verdict"]) == (inf, "inconclusive")


def test_every_metric_agrees():
    table = bagrisk.compare(
        n=120, gamma=[0.2, 2], bags=[3, "inf"], ridge=[0, 0.2], delta=0.3, reps=40, judge=SIMULATED
    )
    assert set(table["verdict"]) == {"agree"}


def test_corollary_4_5_by_simulating_the_shrunken_model():
    gamma, theta, t, energy = 1.5, 0.6, np.array([4, 0.5]), np.array([0.7, 0.3])
    shrink = 1 / (1 + SelfConsistent(gamma, theta, t).k * t)
    bagged = bagrisk.theory(
        gamma=gamma, theta=theta, bags=inf, covariance={"eigenvalues": t}, signal={"energy": energy}
    )
    shrunken = bagrisk.compare(
        n=round(theta**2 * 400),
        gamma=gamma / theta**2,
        sampling="none",
        bags=1,
        covariance={"eigenvalues": shrink * t},
        signal={"energy": shrink * energy / (shrink @ energy)},
        r=np.sqrt(shrink @ energy),
        reps=100,
    ).iloc[0]
    assert shrunken["theory"] == approx(bagged["risk"][0], rel=1e-10)
    assert shrunken["verdict"] == "agree"


@pytest.mark.parametrize(
    ("activation", "features"), [("cube", "surrogate"), ("tanh", "exact"), ("relu", "exact")]
)
def test_random_features_on_mnist_agree(activation, features):
    table = bagrisk.compare(
        {"profile": "mnist", "n": 300, "width": [0.3, 1.5], "ridge": 0.01, "judge": ERRORS},
        activation=activation,
        features=features,
        sampling=["none", "multinomial"],
        bags=3,
        reps=25,
    )
    assert set(table["verdict"]) == {"agree"}


def test_too_few_coordinates_is_inconclusive_but_the_surrogate_agrees():
    spec = {"n": 200, "gamma": 0.1, "width": 3, "activation": "relu", "sampling": "none"}
    exact, surrogate = bagrisk.compare(spec, features=["exact", "surrogate"], reps=30).itertuples()
    assert (exact.verdict, surrogate.verdict) == ("inconclusive", "agree")
    assert "features: surrogate" in exact.reason
    assert exact.simulation > 1.5 * exact.theory

"""Theory against simulation."""

import re
from math import inf

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import bagrisk
from bagrisk.metrics import MEASURED
from tests.limits.printed import SelfConsistent

pytestmark = pytest.mark.usefixtures("blank_figures")

ERRORS = MEASURED[:5]
OF_RIDGE = [name for name in MEASURED if name not in ("support", "error_rate", "log_loss")]


def test_a_theory_that_is_ten_percent_off_disagrees(cli, miscalculate):
    command = "compare --n 200 --gamma 2 --bags 5 --reps 100"
    cli(command)
    miscalculate(1.1)
    assert "1 disagree" in cli(command, status=1).stdout
    assert pd.read_csv("outputs/default/comparison.csv")["verdict"].tolist() == ["disagree"]


@pytest.mark.slow
@pytest.mark.parametrize("factor", [0.7, 1.3])
@pytest.mark.parametrize("metric", ["bias", "variance"])
def test_a_part_that_is_30_percent_off_disagrees_whatever_its_share(miscalculate, metric, factor):
    miscalculate(factor, metric)
    cases = [{"gamma": 2}, {"gamma": 2, "ridge": 0.1}, {"gamma": 0.15, "ridge": 0.1}]
    spec = {"n": 400, "r": [0.01, 100], "bags": 2, "judge": metric, "cases": cases}
    assert set(bagrisk.compare(spec)["verdict"]) == {"disagree"}


def test_a_small_variance_is_judged_on_its_own_scale(cli):
    flags = "--n 200 --gamma 2 --r 10 --sigma 0.5 --sampling subsample --theta 0.5 --bags 10"
    printed = cli(f"compare {flags} --reps 40 --judge variance,bias").stdout
    table = pd.read_csv("outputs/default/comparison.csv")
    shares = table["tolerance"] / table["theory"]
    assert table["theory"][0] == approx(0.04, abs=0.001)
    assert shares.max() < 0.12
    assert f"to within {100 * shares.mean():.2g}%; at worst {100 * shares.max():.2g}%" in printed


@pytest.mark.slow
def test_a_limit_of_0_can_agree_and_can_be_wrong(miscalculate):
    row = bagrisk.compare(n=100, gamma=0.2, sampling="subsample", bags=3, judge="bias").iloc[0]
    assert (row["theory"], row["verdict"]) == (0, "agree")
    assert row["tolerance"] < 1e-11
    miscalculate(0, "bias")
    assert bagrisk.compare(n=100, gamma=2, bags=1, judge="bias")["verdict"][0] == "disagree"


@pytest.mark.parametrize("sampling", ["subsample", "bernoulli"])
def test_the_allowance_covers_the_exact_risk_of_least_squares(sampling):
    """On m Gaussian rows that risk is d/(m − d − 1). The allowance is about twice its gap."""
    n, d, rows = 400, 80, np.arange(150, 330)
    chances = stats.binom.pmf(rows, n, 0.6) if sampling == "bernoulli" else rows == 240
    exact = chances @ (d / (rows - d - 1))
    row = bagrisk.compare(n=n, gamma=d / n, theta=0.6, sampling=sampling, bags=1).iloc[0]
    allowed = row["tolerance"] - stats.t.isf(0.001 / 2, 19) * row["se"]
    assert 1.5 < allowed / (exact - row["theory"]) < 2.5


def test_the_theory_is_for_the_sizes_simulated():
    row = bagrisk.compare(n=100, gamma=1.504, theta=0.5, bags=1).iloc[0]
    assert row["theory"] == approx((1 - 0.5 / 1.5) + 1 / (1.5 / 0.5 - 1))


@pytest.mark.slow
def test_a_large_term_in_one_over_n_is_no_false_alarm():
    """Uneven weights and heavy tails add a term that the allowance does not know of."""
    spec = {"n": 200, "gamma": 0.04, "ridge": 100, "sampling": "exponential", "entries": "student"}
    row = bagrisk.compare(spec, reps=2000, judge="ridge_distance2").iloc[0]
    assert row["simulation"] > 1.1 * row["theory"]
    assert (row["verdict"], len(row["sizes"].split())) == ("agree", 3)


def test_classes_on_separate_columns_are_no_false_alarm(tmp_path):
    np.save(path := tmp_path / "blocks.npy", np.kron(np.eye(10), np.ones(5)))
    row = bagrisk.compare(
        n=150, profile={"file": path}, sampling="none", bags=1, reps=400, budget=99, at="limit"
    ).iloc[0]
    # Ten separate fits of 5 columns on 15 rows, whose exact variance is d/(n − d − 1).
    assert row["theory"] == approx(5 / 10)
    assert row["simulation"] == approx(5 / 9, abs=3 * row["se"])
    assert (row["verdict"], row["limit"]) == ("agree", approx(0.5, abs=4 * row["limit_se"]))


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


def test_every_metric_of_ridge_agrees():
    table = bagrisk.compare(
        n=120, gamma=[0.2, 2], bags=[3, "inf"], ridge=[0, 0.2], delta=0.3, reps=90, judge=OF_RIDGE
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


@pytest.mark.slow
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


POWER_LAW = {"gamma": 1, "width": 2, "covariance": {"power_law": 1.5}, "ridge": 1e-3, "sigma": 0.1}


@pytest.mark.slow
@pytest.mark.parametrize(
    "spec", [{"n": 200, "gamma": 0.1, "width": 3}, POWER_LAW | {"n": 100}, POWER_LAW | {"n": 300}]
)
def test_no_limit_is_given_for_true_features_with_few_coordinates(spec):
    spec = spec | {"activation": "relu", "sampling": "none", "features": ["exact", "surrogate"]}
    exact, surrogate = bagrisk.compare(spec, reps=100).itertuples()
    assert (exact.verdict, np.isnan(exact.theory)) == ("inconclusive", True)
    assert surrogate.verdict == "agree"
    assert abs(np.log(exact.simulation / surrogate.theory)) > 0.2
    limits = bagrisk.theory(spec)
    assert limits[list(ERRORS)].isna().sum(axis=1).tolist() == [5, 0]
    assert re.search("simulate .* features: surrogate", limits["reason"][0])


def test_the_command_says_why_its_cells_are_empty(cli):
    flags = "--n 900 --gamma 1 --width 2 --activation relu --covariance '{power_law: 1.5}'"
    result = cli(f"theory {flags} --sampling none --ridge 1e-3 --sigma 0.1")
    assert "No theory is given for 2 case(s): with about 5 effective" in result.stderr
    assert pd.read_csv("outputs/default/theory.csv")["risk"].isna().all()


def test_the_paper_s_mnist_figure_keeps_its_theory():
    assert bagrisk.theory("rf-mnist")["risk"].notna().all()
    assert bagrisk.theory("rf-convergence")["risk"].notna().all()


@pytest.mark.slow
def test_the_mean_of_relu_features_is_no_false_alarm_in_a_small_variance(monkeypatch):
    spec = {"n": 100, "gamma": 2, "width": 2, "activation": "relu", "ridge": 30, "bags": 1}
    spec |= {"sampling": "none", "judge": "variance", "reps": 100}
    row = bagrisk.compare(spec).iloc[0]
    assert row["simulation"] > 1.5 * row["theory"]
    assert row["verdict"] == "inconclusive" and "it needs" in row["reason"]
    assert row["sizes"] == "" and "too large" in bagrisk.compare(spec, ridge=1e4)["reason"][0]
    # The sizes that would be tried without that rule point to a false limit.
    monkeypatch.setattr("bagrisk.limits.profiled.unfitted_mean", lambda scenario: 0.0)
    assert bagrisk.compare(spec)["limit"][0] > 2 * row["theory"]


def test_mostly_inconclusive_fails_unless_that_is_allowed(cli):
    command = "compare --n 100 --gamma '0.1,{from: 0.55, to: 0.7, points: 19}' --bags 1 --reps 60"
    assert "19 of 20 verdict(s) are inconclusive" in cli(command, status=1).stderr
    cli(f"{command} --max-inconclusive 0.95")
    cli(f"{command} --max-inconclusive 0.94", status=1)


def test_reproduce_counts_inconclusive_verdicts_too(cli):
    assert "Did not pass: fig2" in cli("reproduce fig2 --quick --max-inconclusive 0", 1).stderr


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"gamma": 10, "sampling": "subsample", "theta": 0.03}, r"too few rows in a bag \(about 6"),
        ({"gamma": 0.64}, "too near the threshold"),
        (
            {
                "gamma": 9,
                "ridge": 1e6,
                "sampling": {"values": [1, 900], "probabilities": [0.99, 0.01]},
            },
            "too few heavy weights",
        ),
    ],
)
def test_a_reason_names_the_real_cause(settings, cause):
    assert re.match(cause, bagrisk.compare(n=200, bags=2, reps=3, **settings)["reason"][0])
    is_near = bagrisk.simulate(n=200, bags=2, reps=3, **settings)["near_threshold"][0]
    assert is_near == ("threshold" in cause)


def test_an_infinite_ensemble_has_no_estimate_near_the_threshold(cli):
    flags = "--n 100 --gamma 0.5,2 --theta 0.5 --sampling subsample --bags inf --reps 10 --seed 4"
    assert "bags: inf has no estimate this near" in cli(f"plot {flags}").stderr
    near, far = pd.read_csv("outputs/default/simulation.csv").itertuples()
    assert (np.isnan(near.risk), near.near_threshold, far.near_threshold) == (True, True, False)
    assert far.risk > 0
    points = pd.read_csv("outputs/default/figure.csv").query("source == 'simulation'")
    assert points["x"].tolist() == [2]


def test_an_infinite_ensemble_s_estimate_is_never_negative():
    spec = {"n": 4, "gamma": 0.25, "ridge": 0.01, "bags": "inf", "reps": 1, "seed": range(40)}
    table = bagrisk.simulate(spec, sampling="exponential")
    assert not (table.filter(MEASURED) < 0).any(axis=None)
    is_empty = table["ridge_distance2"].isna()
    assert is_empty.any()
    assert table["reason"][is_empty].str.contains("gave a negative").all()

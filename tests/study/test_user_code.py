"""A user's own formula, member, sampling and activation."""

import json
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import Lasso, LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import bagrisk
from bagrisk.execution import workers
from bagrisk.figures.content import curves

pytestmark = pytest.mark.usefixtures("blank_figures")

COMMON = ["risk", "bias", "variance", "test_error", "train_error", "norm2", "adversarial_risk"]
SMALL = {"n": 24, "bags": 3, "reps": 2}


def least_squares(X, y, weights):
    roots = np.sqrt(weights)
    return np.linalg.lstsq(roots[:, None] * X, roots * y)[0]


def theorem_3_2(gamma, theta, r, sigma):
    ratio = gamma / theta
    if ratio < 1:
        return sigma**2 * ratio / (1 - ratio)
    return r**2 * (1 - 1 / ratio) + sigma**2 / (ratio - 1)


@pytest.mark.parametrize(
    "settings",
    [
        {"gamma": [0.25, 1, 3], "r": 2, "sigma": 0.5, "delta": 0.1},
        {"gamma": 3, "sampling": ["multinomial", "gaussian", "none"], "bags": [1, "inf"]},
        {"gamma": [0.25, 3], "covariance": {"ar1": 0.6}, "signal": {"top": 2}},
        {"gamma": 4, "covariance": {"eigenvalues": [3, 1], "shares": [0.1, 0.9]}},
        {"gamma": 4, "covariance": {"eigenvalues": [3, 1]}, "signal": {"energy": [0.9, 0.1]}},
        {"gamma": 1, "width": 2, "entries": "student", "test_n": 30},
    ],
)
@pytest.mark.usefixtures("all_columns")
def test_a_plain_lstsq_reproduces_our_simulation(settings):
    ours, theirs = (bagrisk.simulate(SMALL | settings, member=m) for m in (None, least_squares))
    assert theirs.filter(COMMON).to_numpy() == approx(ours.filter(COMMON).to_numpy(), abs=1e-9)


@pytest.mark.usefixtures("all_columns")
def test_an_estimator_is_bagged_as_ours_are():
    settings = SMALL | {"gamma": [0.25, 3], "sampling": "multinomial"}
    ours = bagrisk.simulate(settings, ridge=0.5)
    theirs = bagrisk.simulate(settings, member=Ridge(alpha=24 * 0.5, fit_intercept=False))
    assert theirs[COMMON].to_numpy() == approx(ours[COMMON].to_numpy())
    assert theirs["member"][0] == "Ridge(alpha=12.0, fit_intercept=False)"


def test_an_intercept_counts_in_the_risk():
    """Least squares on d Gaussian columns and an intercept has a known exact risk."""
    n, d = 30, 3
    row = bagrisk.simulate(
        n=n, gamma=d / n, sampling="none", bags=1, reps=60, member=LinearRegression()
    ).iloc[0]
    assert row["risk"] == approx(1 / n + (1 + 1 / n) * d / (n - d - 2), abs=3 * row["risk_se"])
    assert row["risk"] > d / (n - d - 1) + 2 * row["risk_se"]


@pytest.mark.parametrize("member", [make_pipeline(StandardScaler(), Ridge()), PLSRegression(2)])
def test_any_linear_estimator_will_do(member):
    """Predicting 0 would have the risk r² = 25."""
    table = bagrisk.simulate(SMALL, gamma=0.1, r=5, sampling="multinomial", member=member)
    assert 0 < table["risk"][0] < 2.5


def test_a_member_sees_the_real_columns():
    correlations = []

    def look(X, y, weights):
        correlations.append(np.corrcoef(X.T)[0, 1])
        return np.zeros(3)

    settings = {"n": 3000, "gamma": 0.001, "covariance": {"ar1": 0.8}, "signal": {"top": 1}}
    row = bagrisk.simulate(settings, bags=1, reps=1, member=look).iloc[0]
    assert correlations == approx([0.8] * 9, abs=0.03)
    assert row["risk"] == approx(np.linalg.eigvalsh(0.8 ** np.abs(np.arange(3) - np.c_[:3]))[-1])


def test_a_member_that_is_not_linear_has_no_bias_or_variance():
    row = bagrisk.simulate(SMALL, gamma=1, member=Lasso(0.1, fit_intercept=False)).iloc[0]
    assert row[["risk", "bias", "variance"]].isna().tolist() == [False, True, True]


def test_members_that_draw_at_random_differ_even_on_all_rows():
    def noise(X, y, weights, rng):
        return rng.standard_normal(X.shape[1]) / X.shape[1] ** 0.5

    table = bagrisk.simulate(
        n=50, gamma=4, r=0, sampling="none", bags=[1, 10], reps=5, member=noise
    )
    assert table["risk"].tolist() == approx([1, 0.1], rel=0.15)


@pytest.mark.usefixtures("all_columns")
def test_a_member_may_take_the_penalty():
    def ridge_fit(X, y, weights, ridge):
        return np.linalg.solve(
            (X.T * weights) @ X + len(y) * ridge * np.eye(X.shape[1]), X.T @ (weights * y)
        )

    ours, theirs = (
        bagrisk.simulate(SMALL, gamma=2, ridge=[0.1, 2], member=m) for m in (None, ridge_fit)
    )
    assert theirs["risk"].tolist() == approx(ours["risk"].tolist())
    with pytest.raises(bagrisk.InputError, match="the member has no argument ridge"):
        bagrisk.simulate(gamma=2, ridge=1, member=least_squares)


@pytest.mark.slow
def test_theorem_3_2_as_a_formula_agrees_and_a_slip_in_it_does_not():
    spec = {"n": 200, "gamma": [0.2, 2], "theta": 0.6, "reps": 100}
    right = bagrisk.compare(spec, formula=theorem_3_2)
    wrong = bagrisk.compare(spec, formula=lambda gamma, r, sigma: theorem_3_2(gamma, 1, r, sigma))
    assert (set(right["verdict"]), set(wrong["verdict"])) == ({"agree"}, {"disagree"})
    assert wrong["theory"].tolist() == approx([0.25, 1.5])
    assert wrong["limit"].tolist() == approx(right["theory"].tolist(), rel=0.1)


def test_a_formula_gets_the_sizes_really_simulated():
    def echo(gamma, theta, d, eigenvalues, **others):
        assert (len(eigenvalues), others["sampling"]) == (d, "subsample")
        return {"risk": gamma, "bias": theta}

    spec = {"n": 10, "gamma": 2.04, "theta": 0.52, "sampling": "subsample", "formula": echo}
    assert bagrisk.theory(spec)[["formula_risk", "formula_bias"]].to_numpy().tolist() == [
        [2.04, 0.52]
    ]
    assert bagrisk.compare(spec, reps=2, judge=["risk", "bias"])["theory"].tolist() == [2, 0.5]


@pytest.mark.slow
def test_a_member_is_judged_against_a_formula_by_going_up_the_sizes():
    def shrunk(X, y, weights):
        return X.T @ y / len(y) / 2

    spec = {"n": 40, "gamma": 0.5, "sampling": "none", "member": shrunk, "reps": 2}
    right = bagrisk.compare(spec, formula=lambda gamma: 0.25 + gamma / 2).iloc[0]
    wrong = bagrisk.compare(spec, formula=lambda gamma: 0.25 + gamma / 4).iloc[0]
    assert (right["verdict"], wrong["verdict"], right["sizes"]) == (
        "agree",
        "disagree",
        "48 96 192",
    )
    with pytest.raises(
        bagrisk.InputError, match=r"member: the theory .* does not cover this member"
    ):
        bagrisk.compare(spec)


class Uneven(bagrisk.RatioSampling):
    def draw(self, rng, n):
        return (rng.random(n) < self.theta) * rng.choice([1.0, 3.0], n)

    def law(self):
        return bagrisk.weight_law([1, 3], [self.theta / 2] * 2)


def test_a_sampling_gets_our_theory():
    spec = {"n": 150, "gamma": [0.15, 2], "bags": [1, 4], "ridge": 0.1, "reps": 40}
    law = {"values": [0, 1, 3], "probabilities": [0.4, 0.3, 0.3]}
    for own in ({"sampling": Uneven, "theta": 0.6}, {"sampling": Uneven(0.6)}):
        assert bagrisk.theory(spec, **own).risk.tolist() == approx(
            bagrisk.theory(spec, sampling=law).risk
        )
    assert set(bagrisk.compare(spec, sampling=Uneven)["verdict"]) == {"agree"}
    assert 0.1 < bagrisk.theory(gamma=2, bags=5, sampling=Uneven, theta="best")["theta_used"][0] < 1


@pytest.mark.parametrize(
    ("name", "function"), [("tanh", np.tanh), ("sign", np.sign), ("relu", lambda x: x * (x > 0))]
)
def test_an_activation_gets_our_theory(name, function):
    spec = {"n": 100, "gamma": 2, "width": [0.3, 2], "ridge": 0.01}
    for command, more in [(bagrisk.theory, {}), (bagrisk.simulate, {"reps": 2})]:
        ours, theirs = (command(spec, activation=one, **more)["risk"] for one in (name, function))
        assert theirs.tolist() == approx(ours.tolist(), rel=1e-6)


@pytest.mark.slow
def test_a_lambda_and_a_class_reach_the_workers(monkeypatch):
    factor = 0.5
    own = {"member": lambda X, y, w: factor * least_squares(X, y, w), "sampling": Uneven}
    here = bagrisk.simulate(SMALL, gamma=2, **own)
    monkeypatch.setattr(workers, "LEAST_PARALLEL_OPERATIONS", 0)
    pd.testing.assert_frame_equal(
        bagrisk.simulate(SMALL, gamma=2, jobs=2, **own), here, check_exact=True
    )


PLUGIN = """\
import numpy as np
import bagrisk
from helper import SHRINK

def my_fit(X, y, weights):
    return SHRINK * X.T @ (weights * y) / len(y)

def conjecture(gamma, theta):
    return 1 + gamma * theta

class Halves(bagrisk.Sampling):
    def draw(self, rng, n):
        return rng.permutation(n) % 2

    def law(self):
        return bagrisk.weight_law([1], [0.5])
"""


@pytest.fixture
def plugin(folder, monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    Path("my.py").write_text(PLUGIN)
    Path("helper.py").write_text("SHRINK = 0.5\n")
    yield Path("my.py")
    sys.modules.pop("helper", None)


def test_a_plugin_s_formula_is_tabulated_and_drawn_beside_ours(cli, plugin):
    Path("s.yaml").write_text("gamma: [1, 3]\ntheta: 0.5\nformula: conjecture\nsimulate: false")
    assert "--plugin" in cli("theory s.yaml", status=2).stderr  # a spec alone runs no code
    assert "formula_risk" in cli("theory s.yaml --plugin my.py").stdout
    cli("plot s.yaml --plugin my.py")
    assert pd.read_csv("outputs/s/theory.csv")["formula_risk"].tolist() == [1.5, 2.5]
    figure = pd.read_csv("outputs/s/figure.csv")
    drawn = figure.query("source == 'formula'")
    assert drawn["value"].tolist() == approx((1 + drawn["x"] / 2).tolist())
    assert len(drawn) == len(figure.query("source == 'theory'")) == curves.POINTS
    assert json.loads(Path("outputs/s/run.json").read_text())["plugins"] == ["my.py"]


@pytest.mark.slow
def test_editing_the_code_never_reuses_a_cached_value(plugin):
    """Each run is a process of its own, as a user's is."""

    def run():
        flags = (
            "--plugin my.py --member my_fit --sampling Halves --n 20 --gamma 1 --bags 1 --reps 2"
        )
        command = [sys.executable, "-B", "-m", "bagrisk", "simulate", *flags.split()]
        notes = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        return "Reused" in notes, pd.read_csv("outputs/default/simulation.csv")["risk"][0]

    _, first = run()
    assert run() == (True, first)
    Path("helper.py").write_text("SHRINK = 0.7\n")
    reused, second = run()
    assert (reused, second == first) == (False, False)
    plugin.write_text(PLUGIN.replace("SHRINK * X", "SHRINK / 1.4 * X"))
    assert run() == (False, approx(first))


@pytest.mark.parametrize(
    ("old", "new", "flags", "message"),
    [
        (
            "/ len(y)",
            "/ size",
            "--member my_fit",
            r"my.py, line 6, my_fit: NameError.*\n +return SHR",
        ),
        ("X.T @ (weights * y)", "y", "--member my_fit", r"line 5, my_fit: .*shape \(20,\).*d = 40"),
        ("SHRINK *", "np.nan *", "--member my_fit", "line 5, my_fit: it returned NaN"),
        (
            "1 + gamma * theta",
            "np.nan",
            "--formula conjecture",
            "line 8, conjecture: it returned NaN",
        ),
        ("1 + gamma * theta", "[1, 2]", "--formula conjecture", r"line 8, .*returned \[1, 2\]"),
        ("1 + gamma * theta", "{'rsk': 1}", "--formula conjecture", "did you mean risk"),
        ("1 + gamma * theta", "1 + {}[0]", "--formula conjecture", "line 9, conjecture: KeyError"),
        ("(gamma, theta)", "(gama, theta)", "--formula conjecture", "did you mean gamma"),
        ("% 2", "- 2", "--sampling Halves", "line 12, Halves: it drew a negative weight"),
        ("[0.5])", "[1.5])", "--sampling Halves", "line 16, Halves: ValueError: give weights"),
        ("", "", "--sampling my_fit", "must be a subclass of bagrisk.Sampling"),
        ("", "", "--formula conjectur", "did you mean conjecture"),
        ("import bagrisk", "import nothing", "", "my.py, line 2, --plugin: ModuleNotFoundError"),
        ("def my_fit", "deff my_fit", "", "my.py, line 5: invalid syntax"),
    ],
)
def test_a_fault_in_the_code_is_named_by_its_line(cli, plugin, old, new, flags, message):
    plugin.write_text(PLUGIN.replace(old, new))
    result = cli(f"simulate --plugin my.py --n 20 --gamma 2 --bags 1 --reps 1 {flags}", status=2)
    assert re.search(message, result.stderr), result.stderr


def test_a_fault_on_a_worker_keeps_its_line(monkeypatch):
    monkeypatch.setattr(workers, "LEAST_PARALLEL_OPERATIONS", 0)
    with pytest.raises(bagrisk.InputError, match=r"test_user_code.py, line \d+, <lambda>: Zero"):
        bagrisk.simulate(SMALL, gamma=1, member=lambda X, y, weights: 1 // 0)

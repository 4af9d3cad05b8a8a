"""`at`: whether a verdict is about the case's own size or its limit, and when there is no limit."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.linear_model import Lasso

import bagrisk
from bagrisk.verdicts.at_size import Gap
from tests.exact import draw_exact_case, one_step, one_step_risk
from tests.scenarios import study_of

pytestmark = pytest.mark.usefixtures("blank_figures")

ONE_FIT = {"sampling": "none", "bags": 1}
STEEP = np.exp(-np.arange(1, 61) / 2)


@pytest.mark.parametrize(
    ("settings", "at"),
    [
        ({"gamma": 2}, "limit"),
        ({"d": 50, "covariance": {"ar1": 0.5}, "signal": {"top": 3}}, "limit"),
        ({"gamma": 2, "at": "size"}, "size"),
        ({"covariance": STEEP}, "size"),
        ({"covariance": STEEP, "at": "limit"}, "limit"),
        ({"signal": STEEP}, "size"),
        ({"profile": "mnist"}, "size"),
        ({"gamma": 2, "covariance": {"power_law": 1}}, "size"),
        ({"gamma": 2, "signal": {"power_law": 1}}, "size"),
    ],
)
def test_the_default_is_the_size_where_more_rows_make_another_problem(settings, at):
    assert study_of(settings).cases[0].at == at


@pytest.mark.slow
def test_a_spectrum_from_a_file_is_judged_at_its_own_size(cli):
    np.savetxt("t.csv", STEEP)
    command = "compare --n 24 --sampling none --bags 1 --covariance '{file: t.csv}'"
    cli(f"{command} --within 0.05", status=1)
    row = pd.read_csv("outputs/default/comparison.csv").iloc[0]
    assert (row["verdict"], row["at"], row["theory"]) == ("disagree", "size", approx(11, abs=0.01))
    assert row["simulation"] == approx(14.1, abs=3 * row["se"])
    assert row["reason"].startswith("at n = 24 the simulation is")
    printed = cli(command, status=1).stdout
    assert "give within" in printed and "about n =" not in printed
    assert "They agree in the limit" in cli(f"{command} --within 0.05 --at limit").stdout


def test_a_formula_in_n_agrees_at_its_size():
    def risk(eigenvalues, n):
        """Of ridge at λ = 0.01, by its deterministic equivalent."""
        t, kappa = eigenvalues, 1.0
        for _ in range(200):
            kappa = 0.01 + kappa * np.sum(t / (t + kappa)) / n
        x = np.sum((t / (t + kappa)) ** 2) / n
        return (np.mean(t * (kappa / (t + kappa)) ** 2) + x) / (1 - x)

    spec = ONE_FIT | {"n": 100, "covariance": np.arange(1.0, 61) ** -2, "ridge": 0.01}
    row = bagrisk.compare(spec, formula=risk, within=0.05).iloc[0]
    assert (row["verdict"], row["theory"]) == ("agree", approx(0.0745, abs=1e-4))
    assert row["simulation"] == approx(0.0745, rel=0.03)


@pytest.mark.slow
@pytest.mark.parametrize("number", range(6))
def test_an_exact_formula_agrees_and_one_that_is_off_does_not(tmp_path, number):
    setting, risk = draw_exact_case(np.random.default_rng([0, number]))
    spec = setting | {"at": "size", "within": 0.1}
    verdicts = [
        bagrisk.compare(spec, formula=partial(lambda x: x, f * risk), cache=tmp_path)["verdict"][0]
        for f in (1, 0.9, 1.1)
    ]
    assert verdicts == ["agree", "disagree", "disagree"]


def test_a_gap_of_the_share_never_agrees_and_half_of_it_never_disagrees():
    for error in (0, 1e-4, 0.01):
        assert not Gap(1 / 1.1 - 1, error, 100, 1).is_within(0.1)
        half = Gap(0.049, error, 100, 1)
        assert half.is_within(0.1) or not half.is_settled(0.1)
    assert all(Gap(g, 0.004, 100, 1).is_settled(0.1) for g in np.linspace(-0.2, 0.2, 401))


def test_a_case_that_fails_the_first_look_keeps_its_size(miscalculate):
    miscalculate(1.3)
    row = bagrisk.compare(ONE_FIT | {"n": 100, "covariance": np.ones(200)}).iloc[0]
    assert (row["verdict"], row["at"], row["sizes"]) == ("disagree", "size", "")


@pytest.mark.slow
def test_simulate_sharpens_the_mean_at_the_size_and_gives_no_limit():
    spec = {"n": 30, "covariance": STEEP, "sampling": "subsample", "theta": 0.5, "bags": 40}
    row = bagrisk.simulate(spec, member=one_step, reps=1, within=0.05).iloc[0]
    assert row["risk"] == approx(one_step_risk(STEEP, 30, 15, 40, 1, 1), abs=3 * row["risk_se"])
    assert row["risk_se"] < 0.05 / 3.9 * row["risk"] and row["risk_reps"] >= 32
    assert (row["at"], np.isnan(row["risk_limit"]), row["reason"]) == ("size", True, "")


def test_a_power_law_has_no_limit_by_a_line():
    spec = ONE_FIT | {"n": 100, "gamma": 2, "covariance": {"power_law": 1}, "within": 0.05}
    assert np.isnan(bagrisk.simulate(spec)["risk_limit"][0])
    row = bagrisk.simulate(spec, at="limit").iloc[0]
    assert np.isnan(row["risk_limit"]) and "approaches no limit" in row["reason"]


@pytest.mark.slow
def test_a_lasso_of_fixed_alpha_approaches_no_limit():
    spec = ONE_FIT | {"n": 60, "gamma": 0.5, "sigma": 0.5, "within": 0.2, "reps": 2}
    row = bagrisk.simulate(spec, member=Lasso(alpha=0.02, fit_intercept=False)).iloc[0]
    assert np.isnan(row["risk_limit"]) and "approach no limit" in row["reason"]


@pytest.mark.slow
def test_a_formula_for_a_member_is_not_judged_on_a_line_that_a_further_size_refutes():
    def drifting(X, y, weights):
        return np.full(X.shape[1], (len(y) > 200) / X.shape[1] ** 0.5)

    spec = ONE_FIT | {"gamma": 0.25, "member": drifting, "within": 0.1}
    assert bagrisk.compare(spec, formula=lambda: 1)["verdict"][0] != "agree"


@pytest.mark.slow
def test_blocks_that_round_do_not_bias_a_limit(cli):
    spectrum = "'{eigenvalues: [1, 0.01], shares: [0.1, 0.9]}'"
    flags = "--gamma 0.5 --sampling none --ridge 1 --r 0 --bags 1 --within 0.05"
    cli(f"simulate --covariance {spectrum} {flags}")
    row = pd.read_csv("outputs/default/simulation.csv").iloc[0]
    assert row["risk_limit"] == approx(0.012327, abs=2.5 * row["risk_limit_se"])
    assert len(pd.read_csv("outputs/default/sizes.csv")) == 4  # with the further size

"""No verdict and no mean from replicates that cannot give one."""

import numpy as np
import pytest

import bagrisk
from bagrisk.verdicts.summary import is_dominated
from tests.study.test_user_code import least_squares

RARE = {"gamma": 0.3, "bags": 1, "noise": {"outliers": 1e-6, "scale": 1000}}


def test_a_tail_with_no_mean_is_found_and_a_light_one_is_not():
    rng = np.random.default_rng(0)
    for reps in (20, 100):
        normals = rng.standard_normal((500, reps, 4))
        assert np.mean([is_dominated(v, 0) for v in normals[..., 0] ** -2]) > 0.95
        assert np.mean([is_dominated(v, 0) for v in (normals**2).sum(axis=2)]) < 0.005
    assert not is_dominated(np.r_[np.zeros(9), 1e-30], 1e-12)


@pytest.mark.parametrize("more", [{}, {"within": 0.05}, {"within": 0.05, "at": "size"}])
@pytest.mark.parametrize("member", [None, least_squares])
def test_outliers_that_are_never_drawn_are_no_disagreement(more, member):
    def risk(gamma, theta):
        return 2 * gamma / (theta - gamma)

    row = bagrisk.compare(RARE | more, n=100, member=member, formula=member and risk).iloc[0]
    assert row["verdict"] == "inconclusive" and "too rare to have been drawn" in row["reason"]


def test_such_outliers_leave_no_mean_unless_the_fit_cannot_feel_them():
    table = bagrisk.simulate(RARE | {"n": 100, "reps": 10}, loss=["squared", "huber"])
    assert table["risk"].isna().tolist() == [True, False]


@pytest.mark.parametrize("more", [{}, {"within": 0.05}, {"within": 0.05, "at": "size"}])
def test_a_column_that_never_enters_is_no_disagreement(more):
    row = bagrisk.compare(n=100, gamma=0.5, bags=1, lasso=5, judge="support", **more).iloc[0]
    assert row["verdict"] == "inconclusive" and "an event too rare" in row["reason"]


@pytest.mark.parametrize("at", ["size", "limit"])
@pytest.mark.slow
def test_replicates_that_are_all_0_still_refute_a_large_claim(at):
    spec = {"n": 100, "gamma": 0.5, "lasso": 50, "judge": "support", "within": 0.1, "at": at}
    assert bagrisk.compare(spec, formula=lambda: {"support": 0.1})["verdict"][0] == "disagree"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"gamma": 0.3, "noise": {"student": 1}}, "infinite variance"),
        ({"gamma": 0.5, "theta": 0.5, "sampling": "subsample"}, "one replicate dominates"),
    ],
)
def test_a_user_s_member_gets_no_meaningless_mean(settings, cause):
    spec = settings | {"n": 40, "reps": 20, "member": least_squares}
    row = bagrisk.simulate(spec).iloc[0]
    assert row[["risk", "risk_se"]].isna().all() and cause in row["reason"]
    for at in ("size", "limit"):
        verdict = bagrisk.compare(spec, formula=lambda: 5, at=at, within=0.1, budget=8).iloc[0]
        assert verdict["verdict"] == "inconclusive"


def test_a_member_that_proves_linear_has_no_verdict_without_a_fourth_moment():
    spec = {"gamma": 0.2, "noise": {"student": 3}, "member": least_squares, "within": 0.1}
    assert "no fourth moment" in bagrisk.compare(spec, formula=lambda: 1.4)["reason"][0]


def test_an_infinite_ensemble_under_heavy_noise_has_no_estimate_near_the_threshold():
    spec = {"n": 100, "gamma": 0.5, "theta": 0.5, "sampling": "subsample", "noise": {"student": 3}}
    row = bagrisk.simulate(spec, bags="inf", reps=4).iloc[0]
    assert np.isnan(row["risk"]) and "no estimate this near" in row["reason"]

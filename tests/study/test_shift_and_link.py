"""A shifted test, a link and linear random features: simulation, verdicts and refusals."""

import numpy as np
import pytest
from pytest import approx

import bagrisk
from bagrisk.core.streams import Streams
from bagrisk.populations.sample import DrawRequest
from tests.scenarios import study_of

pytestmark = pytest.mark.filterwarnings("ignore::bagrisk.Note")
SINGULAR, BETA = {"eigenvalues": [3, 0, 1]}, np.cos(np.arange(120)) / 4
LINEAR = {"activation": "identity", "d": 200, "signal": {"power_law": 1}, "test_n": 200}
LINEAR |= {"covariance": {"power_law": 1.2, "normalize": False}, "sigma": 0.2}
SETTINGS = [
    {"gamma": 0.3, "covariance": SINGULAR, "test_covariance": {"eigenvalues": [1, 2, 0]}},
    {"gamma": 2, "covariance": SINGULAR, "test_covariance": "identity", "bags": "inf"},
    {"gamma": 2, "test_covariance": {"ar1": 0.8}, "signal": {"top": 30}, "entries": "student"},
    {"gamma": 1, "covariance": {"ar1": -0.6}, "test_covariance": {"ar1": 0.6}, "ridge": 0.2},
    {"gamma": 1.5, "covariance": {"power_law": 1}, "test_covariance": {"power_law": 0.3}},
    {"signal": BETA, "test_signal": BETA[::-1], "sampling": "multinomial", "ridge": 0.1},
    {
        "gamma": 2,
        "test_covariance": {"eigenvalues": [5, 1], "rotate": True},
        "sampling": "gaussian",
    },
    {"gamma": 1, "width": 0.3, "test_covariance": {"eigenvalues": [3, 1]}, "features": "surrogate"},
    {"gamma": 0.3, "link": "relu", "r": 2},
    {"gamma": 2, "link": "tanh", "r": 3, "covariance": SINGULAR, "bags": "inf"},
    {"gamma": 0.5, "link": "sign", "ridge": 0.3, "entries": "rademacher"},
    {"gamma": 1.5, "link": np.abs, "signal": {"top": 1}, "sampling": "exponential"},
    {"gamma": 0.6, "link": "relu", "r": 2, "column_share": 0.4},
    {"gamma": 1, "link": "tanh", "r": 2, "width": 0.25},
    LINEAR | {"m": 25, "link": "sign"},
    LINEAR | {"m": 50, "n": 200, "d": 400},
    LINEAR | {"m": 25, "feature_draw": "independent", "bags": "inf"},
    LINEAR | {"m": 150, "bags": "inf"},
    LINEAR | {"m": 400, "feature_draw": "independent", "sampling": "multinomial"},
    LINEAR | {"m": 400, "ridge": 0.01, "bags": 1},
    LINEAR | {"m": 300, "covariance": SINGULAR, "signal": {"top": 20}, "ridge": 0.1, "at": "size"},
]


@pytest.mark.slow
@pytest.mark.parametrize("settings", SETTINGS)
def test_theory_and_simulation_agree_within_3_per_cent(settings):
    (row,) = bagrisk.compare({"n": 100, "bags": 3} | settings, within=0.03, jobs=1).to_dict(
        "records"
    )
    assert row["verdict"] == "agree", row["reason"]


@pytest.mark.slow
def test_with_few_features_the_gap_at_that_size_is_reported():
    """It is 3% here, and 2% at twice the size, which is among the settings above."""
    row = bagrisk.compare(LINEAR, n=100, m=25, bags=3, within=0.03).iloc[0]
    assert row["verdict"] == "disagree" and 1.02 < row["simulation"] / row["theory"] < 1.045


@pytest.mark.parametrize("entries", ["gaussian", "rademacher"])
@pytest.mark.parametrize("real_columns", [True, False])
def test_new_rows_have_the_test_covariance_and_signal(entries, real_columns):
    old, new = (np.cov(np.random.default_rng(seed).standard_normal((3, 6))) for seed in (0, 1))
    spec = {"n": 40_000, "sigma": 0, "entries": entries, "covariance": old, "test_covariance": new}
    (case,) = study_of(spec, signal=np.r_[1.0, 2, 3], test_signal=np.r_[0.0, 1, -1]).cases
    sample = case.population.draw(DrawRequest(real_columns=real_columns), Streams(0, 0))
    to_real = np.eye(3) if real_columns else case.population.covariance.eigenvectors(3).T
    x, test = sample.design.matrix @ to_real, sample.test.rows @ to_real
    assert np.cov(x.T) == approx(old, abs=0.04) and np.cov(test.T) == approx(new, abs=0.04)
    assert sample.responses[:, 0] == approx(x @ [1, 2, 3])
    assert sample.test.targets[:, 0] == approx(test @ [0, 1, -1])


@pytest.mark.parametrize(
    ("entries", "mean"), [("gaussian", 2 / (2 * np.pi) ** 0.5), ("rademacher", 1)]
)
def test_the_response_is_the_true_link_less_its_true_mean(entries, mean):
    spec = {"n": 50, "d": 4, "sigma": 0, "r": 2, "signal": {"top": 1}, "link": "relu"}
    sample = study_of(spec, entries=entries).cases[0].population.draw(DrawRequest(), Streams(0, 0))
    for x, y in [(sample.design.matrix, sample.responses), (sample.test.rows, sample.test.targets)]:
        assert y[:, 0] == approx(np.maximum(2 * x[:, 0], 0) - mean, abs=1e-5)


def test_any_member_is_tested_under_the_shift():
    spec = {"n": 30, "d": 4, "sigma": 0, "sampling": "none", "reps": 2, "signal": np.ones(4)}
    spec |= {"test_signal": np.zeros(4), "test_covariance": {"eigenvalues": [3, 1]}}
    for settings in ({}, {"loss": "huber"}, {"member": lambda X, y, w: np.linalg.lstsq(X, y)[0]}):
        assert bagrisk.simulate(spec | settings)["risk"][0] == approx(8)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"signal": {"top": 2}, "entries": "rademacher"}, "a few columns of rademacher entries"),
        ({"covariance": {"power_law": 2}}, "its strength varies"),
        ({"signal": {"sparse": 0.01}}, "its strength varies"),
    ],
)
def test_a_link_has_no_theory_where_the_score_is_not_one_normal(settings, reason):
    row = bagrisk.theory({"gamma": 1, "link": "relu"} | settings).iloc[0]
    assert np.isnan(row["risk"]) and reason in row["reason"]


@pytest.mark.parametrize(
    ("settings", "problem"),
    [
        ({"test_covariance": np.eye(3)}, "it has 3 columns, but the training rows have 4"),
        ({"test_covariance": np.tri(4)}, "test_covariance: the matrix is not symmetric"),
        ({"test_covariance": 1 - 2 * np.eye(4)}, "test_covariance: .* negative eigenvalue"),
        ({"test_signal": np.ones(4)}, "needs a fixed signal"),
        ({"test_signal": np.ones(5), "signal": {"top": 1}}, "it has 5 columns"),
        ({"covariance": SINGULAR, "test_covariance": {"eigenvalues": [1, 2]}}, "give as many"),
        (
            {"test_covariance": "identity", "link": "tanh"},
            "a link does not cover this test_covariance",
        ),
        ({"test_covariance": "identity", "lasso": 1}, "does not cover this test_covariance"),
        ({"test_covariance": "identity", "column_share": 0.5}, "not cover this test_covariance"),
        ({"test_covariance": np.eye(4), "at": "limit"}, "no limit"),
        ({"test_covariance": "identity", "profile": "mnist", "d": None}, "by test_profile"),
        ({"link": "tanh", "response": "logistic"}, "labels have a link of their own"),
        ({"link": "tanh", "loss": "huber"}, "does not cover this link"),
        ({"link": "tanh", "data": "protein", "d": None}, "the data stand in place"),
        ({"m": 3, "width": 1}, "m stands in its place"),
    ],
)
def test_what_makes_no_sense_or_has_no_theory_is_refused(settings, problem):
    with pytest.raises(bagrisk.InputError, match=problem):
        bagrisk.theory({"n": 40, "d": 4} | settings)

"""Other losses, noises and responses through the commands."""

import numpy as np
import pytest
from pytest import approx
from sklearn.linear_model import Lasso, LogisticRegression

import bagrisk
from bagrisk.populations.covariances import IDENTITY, Autoregressive
from bagrisk.populations.noises import Outliers, Student
from bagrisk.populations.signals import SparseSignal
from bagrisk.study.sizes import Sizes
from tests.scenarios import study_of

SMALL = {"n": 100, "sampling": "subsample", "theta": 0.6, "r": 2}
LABELS = {"loss": "logistic", "response": "logistic"}


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {
            "loss": "huber",
            "noise": {"student": 1},
            "ridge": 0.3,
            "bags": 3,
            "judge": ["risk", "norm2"],
        },
        {
            "lasso": 0.8,
            "signal": {"sparse": 0.3},
            "column_share": 0.7,
            "judge": ["risk", "support"],
        },
        LABELS | {"ridge": 0.05, "bags": "inf", "judge": ["risk", "error_rate", "log_loss"]},
        {"response": "logistic", "ridge": 0.2, "covariance": {"ar1": 0.5}, "judge": "error_rate"},
        {"noise": {"outliers": 0.2, "scale": 3}, "judge": ["variance", "test_error"]},
    ],
)
def test_theory_and_simulation_agree_at_a_first_look(settings):
    table = bagrisk.compare(SMALL | {"gamma": 1.5, "reps": 150} | settings, jobs=1)
    assert set(table["verdict"]) == {"agree"}
    assert (
        abs(table["simulation"] - table["theory"]) < 4 * table["se"] + 0.02 * table["theory"]
    ).all()


@pytest.mark.parametrize(
    ("ours", "member"),
    [
        ({"lasso": 0.5}, Lasso(0.5 / 50**0.5 / 0.6, fit_intercept=False, tol=1e-10)),
        (LABELS | {"ridge": 0.02}, LogisticRegression(C=1 / (100 * 0.02), fit_intercept=False)),
    ],
)
def test_the_documented_penalties_are_those_of_scikit_learn(ours, member):
    shared = SMALL | {"gamma": 0.5, "signal": {"top": 50}, "response": "logistic", "reps": 30}
    own = bagrisk.simulate(shared | ours, jobs=1, reps=120).iloc[0]
    theirs = bagrisk.simulate(shared, member=member, jobs=1).iloc[0]
    for name in ("norm2", "error_rate"):
        assert own[name] == approx(
            theirs[name], abs=3 * np.hypot(own[f"{name}_se"], theirs[f"{name}_se"])
        )


@pytest.mark.slow
def test_a_case_has_the_same_bits_alone_and_in_a_sweep_on_two_workers():
    spec = SMALL | {"gamma": 1, "lasso": 0.3, "loss": "huber", "reps": 4, "bags": 3}
    alone = bagrisk.simulate(spec, jobs=1).iloc[0]
    swept = bagrisk.simulate(spec, bags=[3, 70], gamma=[1, 2], jobs=2).iloc[0]
    assert alone[["risk", "support"]].tolist() == swept[["risk", "support"]].tolist()


def test_a_metric_that_a_case_lacks_is_an_empty_cell():
    spec = SMALL | {"gamma": 1, "ridge": 0.1, "reps": 2, "cases": [{}, {"loss": "huber"}, LABELS]}
    for table in (bagrisk.theory(spec), bagrisk.simulate(spec, jobs=1)):
        has = table[["bias", "train_error", "test_error", "support", "log_loss"]].notna()
        assert has.astype(int).to_numpy().tolist() == [
            [1, 1, 1, 0, 0],
            [0, 0, 1, 1, 0],
            [0, 0, 0, 1, 1],
        ]


def test_heavy_tails_give_least_squares_no_mean_or_no_standard_error():
    spec = SMALL | {"gamma": 0.2, "noise": {"student": [2, 3, 5]}, "reps": 20}
    table = bagrisk.simulate(spec, jobs=1)
    assert table[["risk", "risk_se"]].notna().to_numpy().tolist() == [[0, 0], [1, 0], [1, 1]]
    reasons = bagrisk.compare(spec, jobs=1)["reason"]
    assert "infinite variance" in reasons[0] and "fourth moment" in reasons[1]


def test_no_minimiser_is_refused_before_anything_is_simulated():
    with pytest.raises(bagrisk.InputError, match="separable"):
        bagrisk.simulate(SMALL | LABELS | {"gamma": 0.4})
    assert bagrisk.simulate(SMALL | {"gamma": 2, "response": "logistic", "reps": 2})["risk"][0] > 0


def test_the_sizes_start_where_no_bag_is_separable():
    case = study_of(SMALL | LABELS | {"gamma": 0.1}).cases[0]
    sizes = Sizes(case, has_formula=True, within=0.05)
    assert sizes.doubled(sizes.first_useful("risk")).population.n > 400


@pytest.mark.parametrize("noise", [Student(1), Student(3), Student(200), Outliers(0.1, 10)])
def test_a_noise_draws_what_its_mixture_says(noise):
    variances, chances = noise.mixture()
    drawn = noise.scales(np.random.default_rng(0), (200_000,)) ** 2
    assert np.mean(1 / (1 + drawn)) == approx(chances @ (1 / (1 + variances)), abs=3e-3)


def test_a_sparse_signal_is_sparse_in_the_coordinates_of_x():
    for covariance in (IDENTITY, Autoregressive(0.5)):
        drawn = SparseSignal(0.25).draw(np.random.default_rng(0), covariance, 40, 2000)
        basis = covariance.eigenvectors(40)
        used = np.abs(drawn if basis is None else basis @ drawn) > 1e-10
        assert set(used.sum(axis=0)) == {10} and used.mean(axis=1).min() > 0.2
        assert (drawn**2).sum(axis=0).mean() == approx(1, abs=0.04)

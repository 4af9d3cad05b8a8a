"""The limits with profiles and random features, where other answers are known."""

from math import inf

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from bagrisk.core.arrays import Frozen
from bagrisk.core.errors import RunError
from bagrisk.populations.covariances import Explicit
from tests.scenarios import ERRORS, EVERY_SAMPLING, blocks, features, limits, mnist, profile
from tests.tolerances import rounding

VARIANCES = np.repeat([3.0, 1.0, 0.01, 0.0], 30)


def shared(metrics, others):
    return {name: others[name] for name in metrics}


@pytest.mark.parametrize("sampling", EVERY_SAMPLING, ids=repr)
@pytest.mark.parametrize("n", [30, 90, 120, 150, 1000])  # 90 and 150 are thresholds
@pytest.mark.parametrize("ridge", [0, 1e-6, 0.5, inf])
def test_one_class_is_the_linear_model(sampling, n, ridge):
    for bags in (1, 7, inf):
        settings = {"sampling": sampling, "n": n, "ridge": ridge, "bags": bags, "r": 2}
        found = limits(profile=profile([VARIANCES]), **settings)
        linear = limits(120 / n, covariance=Explicit(Frozen(VARIANCES)), **settings)
        assert found == approx(shared(found, linear), rel=rounding(1e6), abs=1e-25)


def test_a_millionth_from_the_threshold():
    found = limits(profile=profile(np.ones((1, 6))), n=6 / 0.600001)
    assert found["risk"] == approx(600_000, rel=rounding(1e6))


@pytest.mark.parametrize("with_features", [None, features(1.5, "cube"), features(0.4, "relu")])
def test_rows_and_columns_of_mean_one_give_the_constant_training_error(with_features):
    pattern = np.array([np.roll([2.5, 1.0, 0.5, 0.0], shift) for shift in range(4)])
    settings = {"n": 100, "ridge": 0.1, "sampling": "none", "features": with_features}
    varied = limits(profile=profile(pattern, tile=20), **settings)
    constant = limits(0.8, **settings)
    assert varied["train_error"] == approx(constant["train_error"], rel=1e-10)


@pytest.mark.parametrize("width", [0.8, 2.0])
def test_enough_linear_features_give_least_squares(width):
    found = limits(0.8, sampling="none", features=features(width, "identity"))
    assert found["risk"] == approx(0.8 / 0.2, rel=1e-9)


def test_few_linear_features_treat_the_rest_as_noise():
    found = limits(2.0, sampling="none", features=features(0.5, "identity"))
    omitted = 1 - 0.5 / 2
    assert found["risk"] == approx(omitted + (omitted + 1) * 0.5 / (1 - 0.5), rel=1e-9)


def test_at_the_threshold_random_features_have_infinite_bias():
    def at(width, bags):
        return limits(2.0, 0.6, bags=bags, features=features(width), covariance=blocks(2, 1))

    assert at(0.6, 5)["bias"] == at(0.6, 5)["variance"] == inf
    exact, near = at(0.6, inf), at(0.6 + 1e-8, inf)
    assert exact.pop("member_variance") == inf and near.pop("member_variance") > 1e7
    assert exact == approx(near, rel=1e-6)


def test_no_penalty_is_the_limit_of_small_ones():
    def risk(ridge):
        return limits(profile=mnist(), n=700, sampling="none", ridge=ridge)["risk"]

    assert risk(0) == approx(risk(1e-18), rel=1e-8)
    assert risk(1e-8) < 0.9 * risk(0)


def test_classes_on_separate_columns_are_separate_problems():
    apart = profile([[1.0] * 10 + [0.0] * 90, [0.0] * 10 + [1.0] * 90])
    found = limits(profile=apart, n=100, sampling="none")
    tall, wide = limits(0.2, 1, r=0.1**0.5), limits(1.8, 1, r=0.9**0.5)
    for name in (*ERRORS, "df", "loo_error"):
        assert found[name] == approx((tall[name] + wide[name]) / 2, rel=1e-9)


def test_columns_that_training_never_sees_keep_their_signal():
    train, test = profile([[1.0, 0.0]], tile=10), profile([[0.0, 4.0]], tile=10)
    assert limits(profile=train, test_profile=test, n=100, r=3)["risk"] == approx(4 * 9 / 2)


def test_a_solve_that_cannot_converge_is_an_error():
    with pytest.raises(RunError, match="did not converge"):
        limits(0.5, 0.6, ridge=1e-30, features=features(0.6))


@given(
    st.integers(0, 10**6),
    st.sampled_from([None, "tanh", "cube", "relu", "sign", "identity"]),
    st.sampled_from([0.1, 0.6, 1.0, 3.0]),
    st.sampled_from([0, 1e-8, 1]),
    st.sampled_from([10, 20, 60]),
)
def test_uneven_profiles_converge(seed, activation, width, ridge, n):
    rng = np.random.default_rng(seed)
    variances = 10 ** rng.uniform(-4, 2, (3, 12)) * (rng.random((3, 12)) < 0.7)
    variances[:, 0] += 1e-3
    with_features = activation and features(width, activation)
    settings = {"profile": profile(variances), "n": n, "ridge": ridge, "features": with_features}
    one, many = limits(**settings), limits(bags=inf, **settings)
    assert all(0 <= many[name] <= one[name] * (1 + 1e-9) + 1e-20 for name in one)

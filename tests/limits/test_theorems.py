"""The limits against the theorems that Wu and Sun print."""

from math import inf

import numpy as np
import pytest
from pytest import approx

from bagrisk.populations.signals import BlockSignal
from tests.limits.printed import SelfConsistent, f
from tests.scenarios import blocks, limits

R, SIGMA = 3.0, 2.0
T = np.array([4.0, 1.0, 0.25])
LAWS = [("bernoulli", 0.2), ("bernoulli", 0.6), ("multinomial", 0.6), ("exponential", 1.0)]

pytestmark = [
    pytest.mark.parametrize(("sampling", "theta"), LAWS),
    pytest.mark.parametrize("ratio", [0.1, 0.8, 1.1, 2.0, 15.0]),
]


@pytest.fixture
def gamma(ratio, theta):
    return ratio * theta


@pytest.fixture
def found(gamma, theta, sampling):
    return lambda **settings: limits(gamma, theta, sampling=sampling, r=R, sigma=SIGMA, **settings)


def assert_parts(metrics, bias, variance):
    parts = metrics["bias"], metrics["variance"], metrics["risk"]
    assert parts == approx((bias, variance, bias + variance), rel=1e-9)


def test_theorem_3_2(found, gamma, theta, sampling):
    if gamma < theta:
        assert_parts(found(), 0, SIGMA**2 * (gamma / (1 - gamma - f(gamma, sampling, theta)) - 1))
    else:
        bias = R**2 * (gamma / theta - 1) / (gamma / theta)
        assert_parts(found(), bias, SIGMA**2 / (gamma / theta - 1))


def test_theorem_3_6(found, gamma, theta):
    if gamma < theta:
        assert_parts(found(bags=inf), 0, SIGMA**2 * gamma / (1 - gamma))
    else:
        bias = R**2 * (gamma - theta) ** 2 / (gamma * (gamma - theta**2))
        assert_parts(found(bags=inf), bias, SIGMA**2 * theta**2 / (gamma - theta**2))


def test_lemma_3_8(found, gamma, theta):
    bagged = found(bags=inf)
    penalty = max((1 - theta) * (gamma / theta - 1), 0)
    assert bagged["ridge_equivalent"] == approx(penalty, rel=1e-12)
    assert bagged["ridge_distance2"] == 0
    ridge = limits(gamma, sampling="none", ridge=penalty, r=R, sigma=SIGMA)
    assert_parts(bagged, ridge["bias"], ridge["variance"])


def test_theorem_4_2(found, gamma, theta, sampling):
    metrics = found(covariance=blocks(*T))
    if gamma < theta:
        assert_parts(metrics, 0, SIGMA**2 * (gamma / (1 - gamma - f(gamma, sampling, theta)) - 1))
    else:
        s = SelfConsistent(gamma, theta, T)
        assert_parts(metrics, R**2 * theta / (gamma * s.v), SIGMA**2 * (s.v_slope / s.v**2 - 1))


def test_theorem_4_3(found, gamma, theta):
    metrics = found(covariance=blocks(*T), bags=inf)
    if gamma < theta:
        assert_parts(metrics, 0, SIGMA**2 * gamma / (1 - gamma))
    else:
        s = SelfConsistent(gamma, theta, T)
        assert_parts(metrics, s.bias_of_theorem_4_3(R), SIGMA**2 * (s.w_slope / s.w**2 - 1))


def test_theorem_5_1(found, gamma, theta):
    energy = (0.1, 0.2, 0.7)
    metrics = found(covariance=blocks(*T), signal=BlockSignal(energy), bags=inf)
    if gamma < theta:
        assert_parts(metrics, 0, SIGMA**2 * gamma / (1 - gamma))
    else:
        s = SelfConsistent(gamma, theta, T)
        assert_parts(metrics, s.bias_of_theorem_5_1(R, energy), SIGMA**2 * (s.w_slope / s.w**2 - 1))


def test_theorem_5_3(found, gamma, theta):
    metrics = found(covariance=blocks(*T), bags=inf)
    # Below the threshold the ensemble is least squares, whose residuals keep 1 − γ of the noise.
    printed = (1 - theta) ** 2 * (metrics["risk"] + SIGMA**2)
    assert metrics["train_error"] == approx(printed if gamma > theta else SIGMA**2 * (1 - gamma))


def test_lemma_5_5(found, gamma, theta):
    if gamma < theta:
        printed = R**2 + SIGMA**2 * gamma / (1 - gamma)
    else:
        printed = R**2 * theta**2 * (gamma + 1 - 2 * theta) / (gamma * (gamma - theta**2))
        printed += SIGMA**2 * theta**2 / (gamma - theta**2)
    assert found(bags=inf)["norm2"] == approx(printed, rel=1e-10)

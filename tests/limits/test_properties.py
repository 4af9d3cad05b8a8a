"""Wu and Sun's corollaries, and the order of ensembles, on generated settings."""

from itertools import pairwise
from math import e, inf

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from bagrisk.ensembles.samplings import Discrete
from bagrisk.populations.signals import BlockSignal
from tests.limits.printed import SelfConsistent
from tests.scenarios import EVERY_SAMPLING, blocks, limits

SLACK = 1 + 1e-10
thetas = st.floats(0.05, 0.95)
below = st.floats(0.01, 0.99)
gammas = st.floats(-4, 4).map(lambda exponent: 10**exponent)
scales = st.floats(0.1, 10)
spectra = st.lists(st.floats(0.05, 20), min_size=1, max_size=4)


def weighted(theta, values):
    return Discrete((0.0, *values), (1 - theta, *[theta / len(values)] * len(values)))


@given(thetas, spectra)
def test_corollary_3_3_the_risk_explodes_below_the_threshold(theta, weights):
    for gap in (1e-3, 1e-6, 1e-9):
        assert limits(theta * (1 - gap), sampling=weighted(theta, weights))["risk"] > 0.99 / gap


@given(thetas, below, scales)
def test_corollary_3_4(theta, share, sigma):
    def risk(gamma, sampling, theta):
        return limits(gamma, theta, sampling=sampling, sigma=sigma)["risk"] / sigma**2

    odds = share / (1 - share)
    assert risk(share, "none", 1) == approx(odds)
    assert risk(share * theta, "bernoulli", theta) == approx(odds)
    assert risk(share * (1 - 1 / e), "multinomial", 1 - 1 / e) > odds
    assert risk(share, "jackknife", 1) == approx(odds)


@given(thetas, gammas, spectra, spectra)
def test_corollary_3_5_bernoulli_is_the_best_single_sketch(theta, gamma, weights, t):
    other = limits(gamma, sampling=weighted(theta, weights), covariance=blocks(*t))
    assert limits(gamma, theta, covariance=blocks(*t))["risk"] <= other["risk"] * SLACK


@given(thetas, gammas, scales, scales)
def test_corollary_3_7_bagging_bounds_the_risk(theta, gamma, r, sigma):
    bound = max(sigma**2 * theta / (1 - theta), r**2)
    assert limits(gamma, theta, bags=inf, r=r, sigma=sigma)["risk"] <= bound * SLACK


@given(thetas, gammas, spectra)
def test_corollary_4_4_bagging_cuts_the_variance_by_theta(theta, gamma, t):
    def ratio(gamma):
        one, many = (limits(gamma, theta, bags=b, covariance=blocks(*t)) for b in (1, inf))
        return many["variance"] / one["variance"]

    assert ratio(gamma) <= theta * SLACK
    assert max(ratio(theta * (1 - 1e-9)), ratio(theta * (1 + 1e-9))) < 1e-6


@given(thetas, st.floats(1.01, 50), spectra)
def test_corollary_5_2_an_even_signal_acts_as_a_random_one(theta, ratio, t):
    even = (1 / len(t),) * len(t)
    solved = SelfConsistent(theta * ratio, theta, np.array(t))
    found = limits(theta * ratio, theta, bags=inf, covariance=blocks(*t), signal=BlockSignal(even))
    assert found["bias"] == approx(solved.bias_of_theorem_5_1(1, even), rel=1e-7)
    assert found["bias"] == approx(solved.bias_of_theorem_4_3(1), rel=1e-7)


@given(st.sampled_from(EVERY_SAMPLING), gammas, spectra, st.sampled_from([0, 1e-3, 0.3, 50]))
def test_more_bags_never_raise_the_bias_or_the_variance(sampling, gamma, t, ridge):
    sweep = [
        limits(gamma, sampling=sampling, bags=bags, ridge=ridge, covariance=blocks(*t))
        for bags in (1, 2, 7, 50, inf)
    ]
    for fewer, more in pairwise(sweep):
        assert more["bias"] <= fewer["bias"] * SLACK
        assert more["variance"] <= fewer["variance"] * SLACK


def test_the_printed_bound_on_the_norm_ratio_is_false():
    bagged = limits(2, 0.6, bags=inf, r=10)["norm2"]
    ratio = bagged / limits(2, sampling="none", r=10)["norm2"]
    assert ratio == approx(0.392, abs=5e-4)
    assert ratio > max(0.6 / 2**2, 0.6**2)

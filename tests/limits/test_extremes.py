"""The linear limits where floating point is under strain."""

from math import inf, isnan

import mpmath as mp
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from bagrisk.populations.covariances import Blocks
from bagrisk.populations.signals import BlockSignal
from tests.scenarios import EVERY_SAMPLING, blocks, limits
from tests.tolerances import rounding


def in_sixty_digits(gamma, theta, t, ridge, bags):
    """Bernoulli sampling, from the formulas as they are written, by bisection."""
    with mp.workdps(60):
        gamma, theta, ridge = mp.mpf(gamma), mp.mpf(theta), mp.mpf(ridge) or mp.mpf("1e-45")

        def mean(function):
            return mp.fsum(function(mp.mpf(value)) for value in t) / len(t)

        low, high = mp.mpf(-200), mp.mpf(200)
        for _ in range(220):
            c = mp.exp((low + high) / 2)
            kappa = ridge * (1 + c) / theta
            if theta * c / (1 + c) > gamma * mean(lambda s, k=kappa: s / (s + k)):
                high = mp.log(c)
            else:
                low = mp.log(c)
        p = 1 / (1 + c)

        def pair(rho, share):
            x = rho * gamma * mean(lambda s: s**2 / (s + kappa) ** 2)
            bias, variance = kappa**2 * mean(lambda s: s / (s + kappa) ** 2) / (1 - x), x / (1 - x)
            error = 1 + bias + variance
            norm2 = mean(lambda s: (s**2 + error * rho * gamma * s) / (s + kappa) ** 2)
            return [bias, variance, share * error, norm2]

        same = pair(1 / theta, 1 - theta + theta * p**2)
        different = pair(1, (1 - theta + theta * p) ** 2)
        return [float(d + (s - d) / bags) for s, d in zip(same, different, strict=True)]


@pytest.mark.parametrize("gamma", [1e-4, 0.3, 0.6 - 1e-6, 0.6 + 1e-6, 1.3, 1e4])
@pytest.mark.parametrize("t", [(1,), (1e6, 1, 1e-6), (1, 1e-12)])
@pytest.mark.parametrize(("ridge", "bags"), [(0, 1), (0, inf), (1e-9, 5), (30, 5)])
def test_against_sixty_digit_arithmetic(gamma, t, ridge, bags):
    found = limits(gamma, 0.6, covariance=blocks(*t), ridge=ridge, bags=bags)
    values = [found[name] for name in ("bias", "variance", "train_error", "norm2")]
    assert values == approx(in_sixty_digits(gamma, 0.6, t, ridge, bags), rel=1e-9, abs=1e-40)


def test_a_millionth_from_the_threshold():
    assert limits(0.600001, 0.6)["risk"] == approx(600_000, rel=rounding(1e6))


def test_at_the_threshold():
    assert limits(0.6, 0.6, bags=50)["risk"] == inf
    assert limits(0.6, 0.6, bags=inf, sigma=2)["risk"] == approx(4 * 0.6 / 0.4)
    assert limits(1, 1, bags=inf)["risk"] == inf
    assert limits(1, 1)["train_error"] == 0
    assert limits(0.6, 0.6, sigma=0)["risk"] == 0


def test_the_threshold_is_found_through_rounding():
    assert limits(0.9, 0.3, covariance=blocks(1, 0, 0))["risk"] == inf


def test_zero_eigenvalues_lower_gamma_and_hide_their_signal():
    hidden = limits(2.4, bags=3, covariance=Blocks((2.0, 0.0), (0.5, 0.5)))
    assert hidden == approx(limits(1.2, bags=3, covariance=blocks(2), r=0.5**0.5))
    unseen = limits(2.4, covariance=blocks(2, 0), signal=BlockSignal((0.0, 1.0)))
    assert unseen["bias"] == 0


def test_an_infinite_penalty_fits_nothing():
    found = limits(2, ridge=inf, r=3, covariance=blocks(4, 2))
    assert (found["risk"], found["norm2"], found["train_error"]) == approx((27, 0, 28))


@given(
    st.sampled_from(EVERY_SAMPLING),
    st.sampled_from([1e-9, 0.3, 0.6, 0.7, 1, 2, 1e9]),
    st.sampled_from([(1,), (1, 0), (1e12, 1e-12)]),
    st.fixed_dictionaries(
        {
            "ridge": st.sampled_from([0, 1e-30, 1, 1e30, inf]),
            "bags": st.sampled_from([1, 2, inf]),
            **{name: st.sampled_from([0, 1e-12, 1, 1e12]) for name in ("r", "sigma", "delta")},
        }
    ),
)
def test_no_input_gives_nan_or_a_negative_value(sampling, gamma, t, settings):
    for value in limits(gamma, sampling=sampling, covariance=blocks(*t), **settings).values():
        assert not isnan(value)
        assert value >= 0

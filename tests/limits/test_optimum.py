"""`best`, against closed forms and brute force."""

from math import inf

import numpy as np
import pytest
from pytest import approx

import bagrisk
from bagrisk.limits.optimum import tuned
from bagrisk.limits.theories import limit_of
from bagrisk.limits.tunable import LEAST_RATIO
from bagrisk.populations.signals import BlockSignal
from tests.scenarios import blocks, features, limits, scenario


def with_best_ridge(found):
    return tuned(found, {"ridge"})


def with_best_theta(found, best_ridge=False):
    return tuned(found, {"theta", "ridge"} if best_ridge else {"theta"})


def risk(found):
    return limit_of(found).metrics["risk"]


@pytest.mark.parametrize("gamma", [1e-3, 0.5, 1, 3, 200])
@pytest.mark.parametrize(("r", "sigma"), [(1, 1), (5, 0.1), (0.1, 2)])
def test_the_best_ridge_on_isotropic_rows(gamma, r, sigma):
    best = with_best_ridge(scenario(gamma, sampling="none", r=r, sigma=sigma))
    assert best.learner.ridge == approx(gamma * sigma**2 / r**2, rel=1e-5)
    exact = limits(gamma, sampling="none", r=r, sigma=sigma, ridge=gamma * sigma**2 / r**2)
    assert risk(best) == approx(exact["risk"], rel=1e-12)


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_the_best_ridge_follows_the_scale_of_the_rows(scale):
    found = scenario(2, sampling="none", covariance=blocks(scale), sigma=scale**0.5)
    assert with_best_ridge(found).learner.ridge == approx(2 * scale, rel=1e-5)


def test_optima_at_the_boundary():
    assert with_best_ridge(scenario(2, r=0)).learner.ridge == inf
    assert with_best_ridge(scenario(0.3, sigma=0)).learner.ridge == 0
    assert with_best_theta(scenario(2, r=0)).ensemble.sampling.theta == LEAST_RATIO
    assert with_best_theta(scenario(0.2, r=5)).ensemble.sampling.theta == 1


@pytest.mark.slow
@pytest.mark.parametrize("gamma", [0.05, 0.5, 0.8, 1, 1.5, 8])
@pytest.mark.parametrize("bags", [1, 3, 50, inf])
@pytest.mark.parametrize(
    "others",
    [
        {"r": 1.2},
        {"r": 3, "sampling": "multinomial"},
        {"covariance": blocks(9, 0.1), "signal": BlockSignal((0.9, 0.1))},
    ],
)
def test_the_best_theta_is_the_global_minimum(gamma, bags, others):
    best = risk(with_best_theta(scenario(gamma, bags=bags, **others)))
    scan = [limits(gamma, t, bags=bags, **others)["risk"] for t in np.linspace(0.002, 0.999, 150)]
    assert best <= min(scan) * (1 + 1e-10)


def test_either_valley_can_win():
    def best(r):
        return with_best_theta(scenario(0.5, bags=5, r=r)).ensemble.sampling.theta

    assert best(1) < 0.5
    assert best(3) == 1


def test_the_best_infinite_ensemble_is_the_best_ridge():
    bagged = with_best_theta(scenario(2, bags=inf, r=2))
    assert limit_of(bagged).metrics["ridge_equivalent"] == approx(2 / 4, rel=1e-6)


def test_ties_go_to_the_largest_theta():
    both = with_best_theta(scenario(2, bags=inf), best_ridge=True)
    assert (both.ensemble.sampling.theta, both.learner.ridge) == approx((1, 2), rel=1e-5)
    assert with_best_theta(scenario(0.3, bags=inf, sigma=0)).ensemble.sampling.theta == 1


@pytest.mark.parametrize("width", [0.6, 1.0])
def test_the_best_ridge_with_random_features(width):
    settings = {"gamma": 0.5, "features": features(width), "sigma": 0.3}
    scan = [limits(ridge=ridge, **settings)["risk"] for ridge in np.geomspace(1e-3, 1e3, 60)]
    assert risk(with_best_ridge(scenario(**settings))) <= min(scan)


@pytest.mark.slow
@pytest.mark.parametrize("sampling", ["bernoulli", "multinomial", "gaussian"])
@pytest.mark.parametrize("bags", [1, 5, inf])
@pytest.mark.parametrize("gamma", [0.3, 2])
def test_with_a_tuned_penalty_no_theta_beats_the_largest(sampling, bags, gamma):
    settings = {"sampling": sampling, "bags": bags, "r": 2, "covariance": blocks(9, 0.1)}
    settings["signal"] = BlockSignal((0.9, 0.1))
    best = risk(with_best_theta(scenario(gamma, **settings), best_ridge=True))
    scan = [risk(with_best_ridge(scenario(gamma, t, **settings))) for t in (0.1, 0.4, 0.8, 0.99)]
    assert best <= min(scan) * (1 + 1e-9)


@pytest.mark.slow
def test_a_penalty_is_sought_on_the_scale_of_the_light_rows_too():
    weights = {"values": [0.35, 1e30, 119], "probabilities": [0.44, 0.09, 0.47]}
    spec = {"n": 102, "d": 60, "sampling": weights, "ridge": 0.3, "loss": "huber"}
    best, usual = bagrisk.theory(spec, lasso=["best", 50])["risk"]
    assert best <= usual

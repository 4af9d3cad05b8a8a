"""The limits of members that take their own columns, or draw their own features."""

from math import inf

import numpy as np
import pytest
from pytest import approx

import bagrisk
from bagrisk.ensembles.column_samplings import COLUMN_SAMPLINGS
from bagrisk.limits.masks import limit_over_masks
from bagrisk.limits.optimum import tuned
from bagrisk.limits.theories import limit_of, theory_of
from bagrisk.populations.covariances import Autoregressive, Blocks
from bagrisk.populations.signals import TopSignal
from tests.limits.test_reference import linear_scenario, numbers, rows
from tests.scenarios import ERRORS, blocks, features, limits, profile, scenario

SETTINGS = ("column_share", "theta", "gamma", "bags", "ridge", "r", "sigma")
METRICS = ("risk", "bias", "variance", "norm2", "train_error")


@pytest.mark.parametrize("row", rows("columns.csv"))
def test_closed_forms_match_a_separate_implementation(row):
    limit = limit_of(linear_scenario(row, "column_share"))
    found, expected = limit.metrics | {"margin": limit.stability}, numbers(row, *METRICS, "margin")
    assert {name: found[name] for name in expected} == approx(expected, rel=1e-6)


@pytest.mark.parametrize("row", rows("columns_ar1.csv"))
def test_the_mean_over_masks_matches_a_separate_implementation(row):
    covariance = Autoregressive(float(row["ar1"]))
    limit = limit_of(
        scenario(sampling=row["sampling"], covariance=covariance, **numbers(row, *SETTINGS))
    )
    assert limit.errors["risk"] <= 0.003 * limit.metrics["risk"]
    for name, expected in numbers(row, *METRICS).items():
        printed = 0.5 * 10.0 ** -len(row[name].partition(".")[2])
        assert limit.metrics[name] == approx(expected, abs=4 * limit.errors[name] + printed)


@pytest.mark.parametrize("row", rows("independent_features.csv"))
def test_independent_features_match_a_separate_implementation(row):
    classes = np.repeat([[3, 0.5], [0.2, 1]], 100, axis=1)
    found = limits(
        sampling=row["sampling"],
        features=features(float(row["width"]), row["activation"], feature_draw="independent"),
        profile=profile(classes, [0.25, 0.75]),
        test_profile=profile(classes[:1]),
        **numbers(row, "n", "ridge", "theta", "bags", "r", "sigma"),
    )
    assert {name: found[name] for name in ERRORS} == approx(numbers(row, *ERRORS), rel=1e-5)


@pytest.mark.parametrize("gamma", [0.3, 2])
@pytest.mark.parametrize("ridge", [0, 0.3])
@pytest.mark.parametrize("name", ["subsample", "bernoulli", "orthogonal"])
def test_all_the_columns_give_the_linear_model(name, ridge, gamma):
    settings = {"bags": 3, "ridge": ridge, "covariance": blocks(4, 0.5)}
    plain = limits(gamma, **settings)
    assert limits(gamma, column_sampling=name, **settings) == plain
    nearly = limits(gamma, column_sampling=name, column_share=1 - 1e-9, **settings)
    assert nearly == approx({metric: plain[metric] for metric in nearly}, rel=1e-6, abs=1e-7)


@pytest.mark.parametrize("rotation", [None, 0])
@pytest.mark.parametrize(("gamma", "ridge"), [(0.5, 0), (2, 0), (1, 0.2)])
def test_the_mean_over_masks_matches_the_closed_forms(rotation, gamma, ridge):
    covariance = Blocks((4.0, 0.5), (0.5, 0.5), rotation)
    found = scenario(
        gamma, n=300 / gamma, bags=4, ridge=ridge, r=2, covariance=covariance, column_share=0.5
    )
    over_masks, closed = limit_over_masks(found, {}), limit_of(found)
    for name in METRICS:  # the two differ by a term of order 1/d too
        slack = 4 * over_masks.errors[name] + closed.metrics[name] / 300
        assert over_masks.metrics[name] == approx(closed.metrics[name], abs=slack)


def test_the_masks_standard_errors_are_honest(monkeypatch):
    from bagrisk.limits import masks

    found = scenario(
        0.5, n=80, bags=3, column_share=0.5, covariance=Autoregressive(0.7), signal=TopSignal(4)
    )
    monkeypatch.setattr(masks, "MOST_MASKS", 0)
    results, generator = [], np.random.default_rng
    for seed in range(40):
        masks._cached_masks.cache_clear()
        monkeypatch.setattr(np.random, "default_rng", lambda _, seed=seed: generator(seed))
        results.append(limit_of(found))
    masks._cached_masks.cache_clear()
    for name in ("risk", "norm2"):
        scatter = np.std([limit.metrics[name] for limit in results], ddof=1)
        assert np.mean([limit.errors[name] for limit in results]) == approx(scatter, rel=0.3)


def test_one_spectrum_gives_three_risks():
    """The values that a separate implementation found, to its two digits."""
    settings = {"gamma": 0.5, "theta": 0.6, "column_share": 0.5, "bags": 4, "r": 2, "n": 800}
    spectrum = {"eigenvalues": Autoregressive(0.8).eigenvalues(400)}
    covariances = [{"ar1": 0.8}, spectrum, spectrum | {"rotate": True}]
    table = bagrisk.theory(covariance=covariances, **settings)
    assert table["risk"].tolist() == approx([0.83, 2.00, 0.81], abs=0.01)
    assert table["risk_se"].notna().tolist() == [True, False, False]


@pytest.mark.parametrize("name", COLUMN_SAMPLINGS)
def test_at_and_beside_the_threshold(name):
    def at(gamma, bags):
        return limits(
            gamma, 0.6, column_share=0.5, column_sampling=name, bags=bags, covariance=blocks(2, 1)
        )

    assert (at(1.2, 5)["bias"], at(1.2, 5)["variance"]) == (inf, inf)
    for side in (1 - 1e-7, 1 + 1e-7):
        near, exact = at(1.2 * side, inf), at(1.2, inf)
        assert near.pop("member_variance") > 1e7 and exact.pop("member_variance") == inf
        assert near == approx(exact, rel=1e-5)
        assert at(1.2 * side, 1)["variance"] == approx(1e7, rel=0.3)


def test_one_isotropic_member_is_least_squares_with_the_rest_as_noise():
    left_out = 0.6 * 2**2
    assert limits(1, 0.6, column_share=0.4, r=2)["risk"] == approx(
        left_out + (1 + left_out) * 0.4 / 0.2
    )


@pytest.mark.parametrize("name", COLUMN_SAMPLINGS)
@pytest.mark.parametrize("share", [0.3, 0.5, 0.8])  # half of the eigenvalues are positive
@pytest.mark.parametrize("gamma", [0.5, 5])
def test_a_singular_covariance_at_no_penalty_is_the_limit_of_small_ones(name, share, gamma):
    found = scenario(
        gamma, bags=3, column_share=share, column_sampling=name, covariance=blocks(2, 0)
    )
    directions = share / 2 if name in ("subsample", "bernoulli") else min(share, 0.5)
    assert theory_of(found).threshold_theta(found) == approx(gamma * directions)
    tiny = found.with_setting("ridge", 1e-14)
    for metric in ("bias", "variance", "train_error"):
        assert limit_of(found).metrics[metric] == approx(limit_of(tiny).metrics[metric], abs=1e-5)


def test_the_best_share_of_an_infinite_ensemble_ties_the_best_ridge():
    """LeJeune, Javadi and Baraniuk's theorem, on isotropic rows."""
    for gamma in (0.3, 2):
        columns = tuned(scenario(gamma, sampling="none", bags=inf, r=2), {"column_share"})
        ridge = limits(gamma, sampling="none", r=2, ridge=gamma / 4)
        assert limit_of(columns).metrics["risk"] == approx(ridge["risk"], rel=1e-9)


@pytest.mark.parametrize("names", [{"column_share"}, {"column_share", "theta"}])
def test_the_best_share_is_the_global_minimum(names):
    settings = {"bags": 5, "r": 1.5, "covariance": blocks(4, 0.25)}
    best = limit_of(tuned(scenario(1.5, 0.8, **settings), names)).metrics["risk"]
    thetas = np.linspace(0.04, 1, 25) if "theta" in names else [0.8]
    scan = [
        limits(1.5, t, column_share=a, **settings)["risk"]
        for t in thetas
        for a in np.linspace(0.02, 1, 50)
    ]
    assert best <= min(scan) * (1 + 1e-9)

"""A shifted test, a link and linear random features, against references and plain formulas."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bagrisk
from bagrisk.limits import spectrum
from bagrisk.limits.profiled import profiled_limit
from bagrisk.metrics import SOURCES
from tests.scenarios import study_of

pytestmark = pytest.mark.filterwarnings("ignore::bagrisk.Note")
ERRORS = ["risk", "bias", "variance", "test_error", "train_error", "df", "gcv", "loo_error"]


def rows_of(name):
    return pd.read_csv(Path(__file__).with_name("reference") / name).to_dict("records")


def numbers(text):
    return {"eigenvalues": [float(value) for value in text.split()]}


def spec_of(row):
    spec = {k: row[k] for k in ("gamma", "sigma", "ridge", "sampling", "bags")}
    theta = {} if row["sampling"] == "none" else {"theta": row["theta"]}
    return spec | theta | {"covariance": numbers(row["eigenvalues"])}


def limits(spec, **settings):
    return study_of(spec, **settings).cases[0].theory.metrics


@pytest.mark.parametrize("row", rows_of("shift.csv"))
def test_shift_reference(row):
    d = round(row["gamma"] * row["n"])
    beta = np.full(d, row["r"] / d**0.5)
    spec = spec_of(row) | {"n": row["n"], "test_covariance": numbers(row["test_eigenvalues"])}
    found = limits(spec, signal=beta, test_signal=row["test_scale"] * beta)
    assert found["risk"] == approx(row["risk"], 1e-7)
    if row["test_scale"] == 1:  # by blocks, with no d
        assert limits(spec, r=row["r"])["risk"] == approx(row["risk"], 1e-7)


@pytest.mark.parametrize("row", rows_of("link.csv"))
def test_link_reference(row):
    assert limits(spec_of(row), r=row["r"], link=row["link"])["risk"] == approx(row["risk"], 1e-6)


@pytest.mark.parametrize("covariance", [{"eigenvalues": [3, 0, 1]}, {"ar1": 0.6}, {"power_law": 1}])
@pytest.mark.parametrize("gamma", [0.3, 2])
def test_no_shift_and_a_linear_link_change_nothing(covariance, gamma):
    spec = {"n": 90, "gamma": gamma, "covariance": covariance, "bags": 3, "r": 2}
    plain = limits(spec)
    assert limits(spec, test_covariance=covariance) == approx(plain, 1e-10)
    assert limits(spec, link="identity") == plain
    doubled = limits(spec, link={"polynomial": [5, -2]}, r=1)
    assert doubled == approx({name: plain[name] for name in (*ERRORS, *SOURCES)}, 1e-10)


def test_an_identity_test_covariance_and_no_test_signal_give_the_norm():
    spec = {"n": 50, "gamma": 2, "covariance": {"ar1": 0.7}, "signal": {"top": 9}, "bags": 4}
    shifted = limits(spec, test_covariance="identity", test_signal=np.zeros(100))
    assert shifted["risk"] == approx(limits(spec)["norm2"], 1e-10)


def test_least_squares_has_the_classical_shifted_risk():
    """σ² tr(Σ₀Σ⁻¹)/(n − d), for two matrices with different eigenvectors."""
    old, new = (np.cov(np.random.default_rng(seed).standard_normal((20, 60))) for seed in (0, 1))
    found = limits({"n": 100, "sampling": "none"}, covariance=old, test_covariance=new)
    assert found["risk"] == approx(np.trace(np.linalg.solve(old, new)) / 80, 1e-10)


@pytest.mark.parametrize(
    ("old", "new", "ratios"),
    [
        (
            {"eigenvalues": [1, 4], "shares": [0.25, 0.75]},
            {"eigenvalues": [2, 1]},
            [2, *[1 / 4] * 3],
        ),
        (np.array([1.0, 4, 2, 8]), {"eigenvalues": [8, 4, 2, 1]}, [8, 1, 1, 1 / 8]),
        (np.diag([1.0, 4, 2, 8]), {"eigenvalues": [8, 4, 2, 1]}, [1, 1, 1, 1]),
        (np.diag([1.0, 4, 2, 8]), np.diag([8.0, 4, 2, 1]), [8, 1, 1, 1 / 8]),
    ],
)
def test_eigenvalues_pair_off_as_the_manual_says(old, new, ratios):
    spec = {"n": 40, "sampling": "none"} | ({"d": 4} if isinstance(old, dict) else {})
    assert limits(spec, covariance=old, test_covariance=new)["risk"] == approx(sum(ratios) / 36)


def test_best_minimises_the_shifted_risk():
    spec = {"gamma": 2, "covariance": {"eigenvalues": [4, 0.5]}, "signal": {"energy": [0.9, 0.1]}}
    spec |= {"sampling": "none", "test_covariance": {"eigenvalues": [0.1, 4]}}
    best = bagrisk.theory(spec, ridge="best").iloc[0]
    grid = bagrisk.theory(spec, ridge=np.geomspace(0.01, 100, 60))["risk"]
    assert grid.min() * 0.999 < best["risk"] <= grid.min()
    unshifted = bagrisk.theory(spec, ridge="best", test_covariance=None)["ridge_used"][0]
    assert best["ridge_used"] > 2 * unshifted


@pytest.mark.parametrize("m", [30, 100, 150, 500])
@pytest.mark.parametrize("ridge", [0, 0.05])
@pytest.mark.parametrize("feature_draw", ["shared", "independent"])
def test_linear_features_match_the_theory_of_profiles(m, ridge, feature_draw):
    spec = {"n": 200, "d": 150, "covariance": {"power_law": 1}, "activation": "identity", "bags": 3}
    (case,) = study_of(spec, m=m, ridge=ridge, feature_draw=feature_draw).cases
    assert case.coverage.theory.name == "linear random features"
    assert case.theory.metrics == approx(profiled_limit(case.scenario).metrics, 1e-8)


@pytest.mark.parametrize("features", [{}, {"m": 300, "activation": "identity"}])
@pytest.mark.parametrize("ridge", [0, 1e-6])
def test_a_condensed_spectrum_gives_the_same_limits(monkeypatch, features, ridge):
    spec = {"n": 1000, "d": 30_000, "covariance": {"power_law": 2}, "signal": {"top": 5000}}
    spec |= {"ridge": ridge, "bags": 2} | features
    condensed = limits(spec)
    assert len(spectrum.condensed_spectrum_of(study_of(spec).cases[0].population).counts) < 400
    monkeypatch.setattr(spectrum, "_condensed_modes", spectrum._modes)
    assert condensed == approx(limits(spec), 1e-10)


@pytest.mark.parametrize(
    ("a", "b", "settings", "axis", "exponent"),
    [
        # With the source exponent r = (a + b − 1)/2a, the risk falls as n to the 2a · min(r, 1).
        (2, 1, {}, "n", 2),
        (1.5, 0.7, {}, "n", 1.2),
        (2, 5, {}, "n", 4),
        # With few features it is 2a · min(r, 1/2), and 2a · min(r, 1) for an infinite ensemble.
        (2, 0.4, {"n": 10**8}, "m", 1.4),
        (2, 2, {"n": 10**8}, "m", 2),
        (2, 2, {"n": 10**8, "bags": "inf", "feature_draw": "independent"}, "m", 3),
    ],
)
def test_the_exponents_of_atanasov_zavatone_veth_and_pehlevan(a, b, settings, axis, exponent):
    spec = {"d": 10**6, "covariance": {"power_law": a, "normalize": False}, "sigma": 0}
    spec |= {"signal": {"power_law": b}, "sampling": "none", axis: [300, 600], **settings}
    risk = bagrisk.theory(spec | ({"activation": "identity"} if axis == "m" else {}))["risk"]
    assert np.log2(risk[0] / risk[1]) == approx(exponent, abs=0.03)


def test_a_power_law_that_is_not_normalised_is_as_written():
    spec = {"n": 10, "d": 3, "covariance": {"power_law": 2, "normalize": False}, "ridge": "inf"}
    assert limits(spec)["risk"] == approx((1 + 1 / 4 + 1 / 9) / 3)

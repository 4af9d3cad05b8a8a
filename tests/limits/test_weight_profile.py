"""The theory with a profile on the features' weights, and with a fixed signal."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bagrisk

REFERENCE = pd.read_csv(Path(__file__).parent / "reference/weight_profile.csv")
METRICS = ["bias", "variance", "risk", "train_error"]


def profiles(block):
    rows, neurons = [[3, 0.2, 0.2], [0.1, 1, 2]], [[4, 0.1, 0.1], [0.1, 0.5, 1.5]]
    return {"profile": np.repeat(rows, block, 1), "weight_profile": np.repeat(neurons, block, 1)}


def spec_of(row, block=100):
    names = ("sigma", "ridge", "sampling", "bags", "feature_draw")
    spec = {name: row[name] for name in names} | {k: row[k] * block // 100 for k in ("n", "m")}
    spec["theta"] = None if row["sampling"] == "none" else row["theta"]
    last_third = np.repeat([0, 0, 2 / block**0.5], block)
    spec |= {"r": row["r"]} if row["signal"] == "random" else {"signal": last_third}
    return spec | profiles(block) | {"features": "surrogate"}


@pytest.mark.parametrize("row", REFERENCE.to_dict("records"))
def test_the_reference_values(row):
    found = bagrisk.theory(spec_of(row)).iloc[0]
    assert list(found[METRICS]) == approx([row[name] for name in METRICS], rel=1e-6)


@pytest.mark.parametrize("ridge", [0, 1e-3])
@pytest.mark.parametrize("width", [0.2, 3])
def test_linear_neurons_of_equal_classes_rescale_the_columns(ridge, width):
    spec = {"n": 100, "width": width, "activation": "identity", "ridge": ridge, "bags": 3}
    rows, neurons, beta = np.random.default_rng(0).uniform(0.1, 3, (3, 80))
    found = bagrisk.theory(
        spec, covariance=rows, signal=beta, weight_profile=np.tile(neurons, (3, 1))
    )
    rescaled = bagrisk.theory(spec, covariance=rows * neurons, signal=beta / np.sqrt(neurons))
    assert found[METRICS].to_numpy() == approx(rescaled[METRICS].to_numpy(), rel=1e-8)


@pytest.mark.parametrize("ridge", [0, 0.01])
def test_separate_blocks_are_separate_fits(ridge):
    """Half of the rows and neurons have one block of columns, and half have the other."""
    spec = {"features": "surrogate", "sampling": "none", "sigma": 0.5}
    halves = np.repeat(2 * np.eye(2), 50, axis=1)
    both = {"profile": halves, "weight_profile": {"file": halves / 2, "shares": [0.2, 0.8]}}
    found = bagrisk.theory(spec | both, n=200, m=200, ridge=ridge)["risk"][0]
    alone = bagrisk.theory(spec, n=100, d=50, m=[40, 160], ridge=2 * ridge)["risk"]
    assert found == approx(alone.mean(), rel=1e-8)


def test_neurons_that_see_nothing_take_no_part():
    rows = np.repeat([[1.0, 0.0], [3.0, 0.0]], 40, axis=1)
    spec = {"n": 100, "profile": rows, "features": "surrogate", "bags": 2}
    found = bagrisk.theory(spec, m=60, weight_profile=np.repeat(np.eye(2), 40, axis=1))
    assert found["risk"][0] == approx(bagrisk.theory(spec, m=30)["risk"][0], rel=1e-9)
    with pytest.raises(bagrisk.InputError, match="shares no column with any neuron"):
        bagrisk.theory(spec, m=60, weight_profile=np.repeat([[0.0, 1.0]], 40, axis=1))


def test_a_fixed_signal_on_one_class_is_the_linear_model():
    variances, beta = np.random.default_rng(0).uniform(0.1, 3, (2, 80))
    spec = {"n": 60, "signal": beta, "bags": 3, "ridge": 0.1}
    found, linear = (
        bagrisk.theory(spec, profile=variances[None]),
        bagrisk.theory(spec, covariance=variances),
    )
    assert found[METRICS].to_numpy() == approx(linear[METRICS].to_numpy(), rel=1e-9)


@pytest.mark.slow
@pytest.mark.parametrize("number", [4 * (k // 2) + (0, 3, 1, 2)[k % 4] for k in range(12)])
def test_two_profiles_agree_with_simulation(number):
    """Three draws of 450 true features are too many for 101 effective coordinates."""
    spec = spec_of(REFERENCE.iloc[number].to_dict())
    has_too_many = spec["m"] == 450 and spec["feature_draw"] == "independent"
    spec["features"] = "surrogate" if has_too_many else "exact"
    verdicts = bagrisk.compare(spec, within=0.03, jobs=1)
    assert list(verdicts["verdict"]) == ["agree"]

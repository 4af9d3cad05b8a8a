"""Members with their own columns or features, in simulation."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bagrisk
from bagrisk.ensembles.column_samplings import COLUMN_SAMPLINGS
from tests.study.test_user_code import COMMON, least_squares

SMALL = {
    "n": 150,
    "theta": 0.6,
    "bags": 3,
    "reps": 60,
    "r": 2,
    "judge": ["risk", "train_error", "norm2"],
}


def agrees(spec, **settings):
    """At the first look, so that no case is saved by going up the sizes."""
    table = bagrisk.compare(spec, **settings)
    assert table[["verdict", "sizes"]].drop_duplicates().to_numpy().tolist() == [["agree", ""]]


@pytest.mark.parametrize("name", COLUMN_SAMPLINGS)
def test_each_sampling_agrees_on_both_sides_of_the_threshold(name):
    spectrum = {"covariance": {"eigenvalues": [4, 0.5]}, "signal": {"energy": [0.9, 0.1]}}
    agrees(
        SMALL | spectrum,
        gamma=[0.3, 3.5],
        column_share=0.5,
        column_sampling=name,
        sampling="subsample",
    )


@pytest.mark.parametrize(
    "settings",
    [
        {"covariance": {"ar1": 0.8}},
        {"covariance": {"ar1": -0.6}, "signal": {"top": 10}, "entries": "rademacher", "reps": 200},
        {"covariance": {"power_law": 1, "rotate": True}, "ridge": 0.1},
        {
            "covariance": {"eigenvalues": [2, 0]},
            "column_sampling": ["subsample", "orthogonal"],
            "column_share": 0.8,
            "gamma": 0.4,
        },
        {"sampling": "gaussian", "ridge": 0.2, "bags": "inf", "reps": 25},
    ],
)
def test_other_covariances_and_samplings_agree(settings):
    agrees(SMALL | {"gamma": 0.5, "column_share": 0.4, "sampling": "subsample"} | settings)


@pytest.mark.parametrize("kind", ["exact", "surrogate"])
def test_independent_features_agree_and_beat_shared_ones(kind):
    spec = {"n": 150, "gamma": 1, "width": 0.6, "sampling": "none", "bags": 5, "features": kind}
    spec |= {"reps": 25, "test_n": 150, "judge": ["risk", "train_error"]}
    agrees(spec, feature_draw=["shared", "independent"])
    shared, independent = bagrisk.theory(spec, feature_draw=["shared", "independent"])["risk"]
    assert independent < 0.6 * shared


def test_one_member_s_own_features_are_the_shared_ones():
    spec = {"n": 20, "gamma": 1, "width": 2, "bags": 1, "reps": 2}
    first, second = bagrisk.simulate(spec, feature_draw=["shared", "independent"])["risk"]
    assert first == approx(second)


def test_a_user_s_member_takes_its_own_columns_and_features_too():
    cases = [
        {"covariance": {"ar1": 0.5}},
        {"column_sampling": "gaussian"},
        {"width": 2, "feature_draw": "independent"},
    ]
    spec = {"n": 20, "gamma": 1.5, "column_share": 0.5, "bags": 2, "reps": 2, "cases": cases}
    ours, theirs = (
        bagrisk.simulate(spec, member=member)[COMMON] for member in (None, least_squares)
    )
    assert theirs.to_numpy() == approx(ours.to_numpy(), nan_ok=True)


@pytest.mark.parametrize("name", COLUMN_SAMPLINGS)
def test_a_bag_with_no_column_fits_nothing(name):
    spec = {"n": 50, "gamma": 0.2, "r": 3, "signal": {"top": 1}, "column_sampling": name, "bags": 2}
    row = bagrisk.compare(spec, column_share=1e-9).iloc[0]
    assert (row["theory"], row["simulation"], row["verdict"]) == (approx(9), approx(9), "agree")


def test_columns_of_a_profile_can_be_simulated_but_have_no_theory(cli):
    flags = "--profile mnist --n 20 --reps 2 --bags 2 --column-share 0.5"
    cli(f"simulate {flags}")
    assert "does not cover this" in cli(f"compare {flags}", status=2).stderr


def test_the_threshold_is_marked_where_it_now_lies(cli):
    Path("s.yaml").write_text("gamma: [0.2, 5]\ntheta: 0.6\ncolumn_share: 0.4\nsimulate: false")
    cli("plot s.yaml")
    figure = pd.read_csv("outputs/s/figure.csv")
    assert figure.query("source == 'threshold'")["x"].tolist() == [1.5]
    assert figure["x"][np.isinf(figure["value"])].tolist() == [1.5]

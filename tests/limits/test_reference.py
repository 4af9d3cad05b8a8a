"""The limits against values from a separate implementation."""

import csv
from pathlib import Path

import numpy as np
import pytest

from bagrisk.limits.theories import limit_of
from bagrisk.populations.signals import BlockSignal
from tests.scenarios import ERRORS, blocks, features, mnist, profile, scenario


def rows(name):
    with (Path(__file__).parent / "reference" / name).open() as file:
        return list(csv.DictReader(file))


def numbers(row, *names):
    return {name: float(row[name]) for name in names}


def linear_scenario(row, *names):
    energy = tuple(map(float, row["energy"].split()))
    return scenario(
        sampling=row["sampling"],
        column_sampling=row.get("column_sampling", "subsample"),
        covariance=blocks(*row["eigenvalues"].split()),
        signal=BlockSignal(energy) if energy else None,
        **numbers(row, "gamma", "theta", "bags", "ridge", "r", "sigma", *names),
    )


@pytest.mark.parametrize("row", rows("linear.csv"))
def test_linear(row):
    limit = limit_of(linear_scenario(row, "delta"))
    expected = numbers(row, *list(row)[list(row).index("bias") :])
    found = limit.metrics | {"margin": limit.stability}
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-7, abs=1e-14)


@pytest.mark.parametrize("row", rows("profile.csv"))
def test_profile(row):
    two_classes = np.repeat([[3, 0.5], [0.2, 1]], 100, axis=1)
    profiles = {
        "mnist": {"profile": mnist()},
        "two-class": {
            "profile": profile(two_classes, [0.25, 0.75]),
            "test_profile": profile(two_classes[:1]),
        },
    }
    limit = limit_of(
        scenario(
            features=features(float(row["width"]), row["activation"]) if row["width"] else None,
            **profiles[row["profile"]],
            **numbers(row, "n", "ridge", "theta", "bags", "r", "sigma"),
        )
    )
    found = {name: limit.metrics[name] for name in ERRORS}
    assert found == pytest.approx(numbers(row, *ERRORS), rel=1e-6, abs=0)

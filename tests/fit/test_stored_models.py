"""Models that an earlier release stored predict what they did then."""

from pathlib import Path

import pandas as pd
import pytest

STORED = Path(__file__).with_name("models_format_2")


@pytest.mark.parametrize("name", ["numbers", "categories", "two_classes"])
def test_a_model_of_format_2_predicts_the_same(cli, name):
    cli(f"predict '{STORED / name}.json' '{STORED}/new.csv'")
    found, then = map(pd.read_csv, ["outputs/new/predictions.csv", STORED / f"{name}.csv"])
    pd.testing.assert_frame_equal(found, then, rtol=1e-12)

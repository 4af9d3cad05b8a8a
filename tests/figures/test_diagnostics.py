"""What `comparison.png`, `sizes.png` and `fit.png` show, against the tables beside them."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from bagrisk.commands import run
from bagrisk.figures.drawing import canvas


@pytest.fixture
def drawn(monkeypatch):
    """The figures, in the order in which they are saved."""
    figures, saved = [], canvas.saved
    for module in (run, canvas):
        monkeypatch.setattr(module, "saved", lambda f, kind: figures.append(f) or saved(f, kind))
    return figures


def points(axes, marker):
    return np.vstack([line.get_xydata() for line in axes.lines if line.get_marker() == marker])


def test_the_comparison_shows_each_verdict_at_its_values(cli, drawn):
    cli("compare --n 100 --gamma 0.2,2 --bags 1 --reps 30 --out out")
    table, (left, right) = pd.read_csv("out/comparison.csv"), drawn[0].axes
    table = table.sort_values("verdict", kind="stable")
    assert points(left, "o") == approx(table[["theory", "simulation"]].to_numpy())
    gaps = (table["simulation"] - table["theory"]) / table["tolerance"]
    assert points(right, "o") == approx(np.c_[table.index + 1, gaps])
    agreeing = (table["verdict"] == "agree").sum()
    assert f"agree ({agreeing})" in [text.get_text() for text in drawn[0].legends[0].texts]


def test_the_sizes_lie_along_one_over_n_with_their_intercept_at_0(cli, drawn):
    cli("simulate --n 50 --gamma 2 --bags 1 --reps 3 --within 0.2 --out out")
    sizes, (axes,) = pd.read_csv("out/sizes.csv"), drawn[-1].axes
    assert points(axes, "o") == approx(np.c_[1 / sizes["size"], sizes["share"]])
    assert points(axes, "D") == approx(np.array([[0, sizes["intercept"][0]]]))


def test_the_fit_shows_its_candidates_its_choice_and_its_predictions(cli, drawn):
    x = np.random.default_rng(0).standard_normal((30, 3))
    pd.DataFrame({"a": x[:, 0], "b": x[:, 1], "y": x.sum(axis=1)}).to_csv("t.csv", index=False)
    cli("fit t.csv --target y --ridge 0.01,0.1,10 --no-standardize --folds 0 --out out")
    candidates, left_out = (pd.read_csv(f"out/{name}.csv") for name in ("candidates", "left_out"))
    errors, predictions = drawn[0].axes
    scores = candidates[["ridge", "loo_error"]].to_numpy()
    assert points(errors, "o") == approx(np.vstack([scores, scores[candidates["chosen"]]]))
    assert points(predictions, "o") == approx(left_out[["observed", "predicted"]].to_numpy())

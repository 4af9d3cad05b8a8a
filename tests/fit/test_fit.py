"""`fit` and `predict`."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from bagrisk.core.streams import Streams
from bagrisk.execution import workers
from bagrisk.fit import selection
from bagrisk.fit.candidates import Search
from bagrisk.fit.validation import cross_validate
from bagrisk.learners.left_out.regression import Regression
from bagrisk.tables.dataset import Dataset
from bagrisk.tables.groups import Groups
from tests.learners.test_left_out import brute_force
from tests.scenarios import ILL_CONDITIONED
from tests.tolerances import rounding

RESULTS = ["prediction", "line", "lower", "upper", "outside"]
PLAIN = "--theta 1 --folds 0 --no-standardize"


def choose(x, y, search):
    return selection.choose(x, y, Groups.singles(len(y)), search)


def save(x, y, name="t.csv"):
    pd.DataFrame(x).add_prefix("x").assign(y=y).to_csv(name, index=False)


def coefficients():
    return pd.read_csv("outputs/t/coefficients.csv").set_index("term")["coefficient"]


def loo_error():
    return pd.read_csv("outputs/t/candidates.csv")["loo_error"].item()


def problem(n=40, d=60, noise=0.3, seed=0):
    rng = np.random.default_rng(seed)
    factors = rng.standard_normal((n, 3))
    x = factors @ rng.standard_normal((3, d)) + 0.5 * rng.standard_normal((n, d))
    return x, 10 + factors[:, 0] + noise * rng.standard_normal(n)


def test_centring_leaves_no_false_singular_value(cli):
    save(1000 + np.eye(3, 4), [1001.1, 1002.3, 1006.2])
    cli(f"fit t.csv --target y {PLAIN}")
    assert coefficients().tolist()[1:] == approx([-2.1, -0.9, 3, 0], abs=1e-10)
    assert coefficients().index[0] == "(intercept)"


def test_rows_never_out_of_bag_are_still_left_out(cli):
    save(np.eye(8, 12), 100)
    cli("fit t.csv --target y --sampling multinomial --theta 0.632 --bags 2 --standardize")
    assert loo_error() == approx(0, abs=1e-20)


def test_held_out_rows_do_not_leak_through_centring(cli):
    save(np.eye(4, 6), [1, 2, 3, 6])
    cli(f"fit t.csv --target y {PLAIN}")
    assert loo_error() == approx(56 / 9)


@pytest.mark.parametrize(("x", "y", "penalty", "right"), ILL_CONDITIONED)
def test_ill_conditioned_rows(x, y, penalty, right):
    search = Search(ridges=[penalty / 2], intercept=False, standardize=False)
    assert choose(np.array(x), np.array(y), search).fit.coefficients == approx(right, rel=1e-9)


@pytest.mark.parametrize("flags", ["", "--no-intercept"])
def test_a_constant_column_is_not_standardised(cli, flags):
    save([[0.1, 1], [0.1, 2], [0.1, 4]], [2, 4, 8])
    save([[0.2, 3]], 0, "new.csv")
    cli(f"fit t.csv --target y {PLAIN} --standardize {flags}")
    cli("predict outputs/t/model.json new.csv")
    assert coefficients()["x0"] == 0
    assert pd.read_csv("outputs/new/predictions.csv")["prediction"].item() == approx(6)


def test_columns_are_matched_by_name(cli):
    Path("t.csv").write_text("a,b,c,y\n1,0,0,1\n0,1,0,2\n")
    Path("new.csv").write_text("b,a,c\n1,10,0\n")
    Path("short.csv").write_text("b,z\n1,10\n")
    cli(f"fit t.csv --target y --no-intercept {PLAIN}")
    cli("predict outputs/t/model.json new.csv")
    assert pd.read_csv("outputs/new/predictions.csv")["prediction"].item() == approx(12)
    errors = cli("predict outputs/t/model.json short.csv", status=2).stderr
    assert "lacks 2 of the model's columns: 'a', 'c'" in errors


def test_the_default_search_and_its_headline(cli):
    x, y = problem()
    names = [f"=s{i}" for i in range(40)]
    table = pd.DataFrame(x).add_prefix("x").assign(y=y, name=names, batch="a", code=range(40))
    table.rename(columns={"y": "$y$"}).to_csv("t.csv")
    printed = cli("fit t.csv --target '$Y$' --drop batch,code").stdout
    assert "The model has skill: it beats predicting the mean" in printed
    assert max(map(len, printed.splitlines())) <= 80
    candidates = pd.read_csv("outputs/t/candidates.csv")
    assert candidates["loo_error"].idxmin() == candidates.index[candidates["chosen"]].item()
    assert set(candidates["sampling"]) == {"subsample", "none"}
    assert len(coefficients()) == 61

    cli("predict outputs/t/model.json t.csv")
    predictions = pd.read_csv("outputs/t/predictions.csv")
    assert list(predictions) == ["row", "name", "batch", "code", *RESULTS]
    assert predictions["name"][0] == "'=s0"
    assert predictions["prediction"].tolist() == approx(np.c_[np.ones(40), x] @ coefficients())
    assert Path("outputs/t/model.json").exists()


def test_pure_noise_shows_no_skill(cli):
    save(problem()[0], np.random.default_rng(1).standard_normal(40))
    assert "no skill" in cli("fit t.csv --target y --bags 10").stdout


def test_given_values_make_just_their_combinations(cli):
    save(*problem())
    cli("fit t.csv --target y --theta 0.3,0.6 --bags 2,5 --folds 0 --standardize")
    rows = pd.read_csv("outputs/t/candidates.csv")[["theta", "ridge", "bags"]].to_numpy().tolist()
    assert sorted(rows) == [[0.3, 0, 2], [0.3, 0, 5], [0.6, 0, 2], [0.6, 0, 5]]
    cli("fit t.csv --target y --ridge 1,2 --folds 0")
    rows = pd.read_csv("outputs/t/candidates.csv")[["theta", "ridge", "standardize"]]
    assert rows.to_numpy().tolist() == [[1, 1, False], [1, 2, False], [1, 1, True], [1, 2, True]]


def test_a_penalty_with_the_bootstrap_needs_no_theta(cli):
    save(*problem())
    cli("fit t.csv --target y --sampling multinomial --ridge 1 --bags 2 --folds 0")
    assert pd.read_csv("outputs/t/candidates.csv")["theta"].tolist() == approx([1 - 1 / np.e] * 2)


def test_one_weighted_fit_is_not_called_ridge(cli):
    save(*problem())
    law = "{values: [1, 50], probabilities: [0.5, 0.5]}"
    printed = cli(f"fit t.csv --target y --sampling '{law}' --bags 1 --ridge 0 --folds 0").stdout
    assert ("best ridge" in printed, "{values: [1" in printed) == (False, True)
    assert set(pd.read_csv("outputs/t/candidates.csv")["sampling"]) == {law}


def test_scores_that_ignore_units_are_shared_rightly():
    x, y = problem(d=6)
    x = x * np.geomspace(1e-2, 1e2, 6)
    both, alone = (choose(x, y, Search(bags=[3], standardize=s)).scores for s in (None, True))
    assert any(score.ignores_units for score in both)
    standardised = [score.loo_error for score in both if score.candidate.standardize]
    tolerance = rounding(np.linalg.cond(x) ** 2)  # of the raw columns' normal equations
    assert standardised == approx([score.loo_error for score in alone], rel=tolerance)


@pytest.mark.slow
def test_the_folds_give_the_same_bits_on_two_workers(monkeypatch):
    rows = Dataset(*problem(), Groups.of(np.arange(40) // 2))
    here = cross_validate(rows, Search(bags=[2]), 2)
    monkeypatch.setattr(workers, "LEAST_PARALLEL_OPERATIONS", 0)
    apart = cross_validate(rows, Search(bags=[2]), 2, jobs=2)
    assert np.array_equal(here.residuals, apart.residuals)
    assert np.array_equal(here.selection.fit.coefficients, apart.selection.fit.coefficients)


def ridge_errors(x, y):
    scores = choose(x, y, Search(bags=[1], standardize=False)).scores
    return [score.loo_error for score in scores if score.candidate.sampling == "none"]


def test_one_column_in_huge_units_does_not_hide_the_best_penalty():
    x, y = problem(d=6, noise=1)
    wide_ranging = np.c_[x, 1e6 * np.random.default_rng(5).standard_normal(40)]
    assert min(ridge_errors(wide_ranging, y)) == approx(min(ridge_errors(x, y)), rel=0.1)
    assert ridge_errors(1e3 * x, y) == approx(ridge_errors(x, y))


def test_the_grid_of_penalties_is_widened():
    x, y = problem(d=6)
    assert len(ridge_errors(x, x[:, 0])) > len(ridge_errors(x, y))


def test_cross_validation_never_sees_the_held_out_rows():
    x, y = problem(n=12)
    search = Search(thetas=[0.5, 1], bags=[3], standardize=True)
    found = cross_validate(Dataset(x, y, Groups.singles(12)), search, 12)
    fit = choose(x[1:], y[1:], search).fit
    assert found.residuals[0, 0] == approx(y[0] - x[0] @ fit.coefficients - fit.intercept)
    assert found.of_mean[0, 0] == approx(y[0] - y[1:].mean())


def test_a_model_of_format_1_opens(cli):
    Path("new.csv").write_text("id,B,a\n7,1,10\n")
    cli(f"predict '{Path(__file__).with_name('model_format_1.json')}' new.csv")
    assert (
        Path("outputs/new/predictions.csv").read_text() == f"id,{','.join(RESULTS)}\n7,12.5,2,,,\n"
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 5}, "needs a newer bagrisk"),
        ({"coefficients": {"a": "1"}}, "not a whole model"),
        ({"intercept": float("nan")}, "not a whole model"),
    ],
)
def test_a_bad_model_is_refused(cli, change, message):
    model = json.loads(Path(__file__).with_name("model_format_1.json").read_text())
    Path("model.json").write_text(json.dumps(model | change))
    assert message in cli("predict model.json t.csv", status=2).stderr


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--theta 0.004", "--theta: a bag of the n = 40 rows rounds to none"),
        ("--sampling gaussian", "no leave-one-out error"),
        ("--sampling exponential --theta 0.5", "ratio of its own"),
        ("--bags inf", "--bags: 'inf' is not allowed"),
        ("--folds 41", "--folds: 41"),
        ("--drop x99x", "no column is named 'x99x'"),
    ],
)
def test_bad_options(cli, flags, message):
    save(*problem())
    assert message in cli(f"fit t.csv --target y {flags}", status=2).stderr
    assert not Path("outputs").exists()


@pytest.mark.parametrize("rows", [["1,1", "2,3"], ["1,1", "1,1", "1,1"], ["0,1", "0,2", "0,4"]])
def test_the_smallest_tables(cli, rows):
    Path("t.csv").write_text("\n".join(["a,y", *rows]))
    assert "no skill" in cli("fit t.csv --target y").stdout
    assert np.isfinite(coefficients()).all()


@pytest.mark.parametrize("sampling", ["subsample", "multinomial"])
def test_members_with_their_own_columns_have_an_exact_left_out_error(monkeypatch, sampling):
    x, y = problem(n=12, d=20)
    groups = Groups.of(np.arange(12) // 2)
    search = Search([0.7], [0.1], [3], [sampling], standardize=False, column_shares=[0.4])
    calls, fit = [], Regression.fit
    monkeypatch.setattr(
        Regression,
        "fit",
        lambda self, draws, ridge: calls.append(draws[0]) or fit(self, draws, ridge),
    )
    chosen = selection.choose(x, y, groups, search).fit
    rng, members = Streams(0, 0).named("columns", 20), []
    for draw in calls:
        weights = np.zeros(6)
        weights[draw.groups] = draw.weights
        members.append(
            brute_force(x[:, rng.permutation(20)[:8]], y, groups.labels, [weights], 0.1, True)[2]
        )
    assert chosen.left_out_residuals == approx(np.mean(members, axis=0), abs=1e-9)
    assert chosen.residuals == approx(y - x @ chosen.coefficients - chosen.intercept)


def test_column_shares_are_candidates(cli):
    save(*problem())
    assert (
        "column_share" in cli("fit t.csv --target y --column-share 0.3,1 --bags 4 --folds 0").stdout
    )
    candidates = pd.read_csv("outputs/t/candidates.csv").query("theta == 1 and ridge == 0")
    assert candidates[["column_share", "bags"]].to_numpy().tolist() == [[0.3, 4], [1, 1]] * 2

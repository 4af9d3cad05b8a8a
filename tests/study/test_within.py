"""`within`: going up the sizes."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import bagrisk
from bagrisk.execution import workers
from bagrisk.study.sizes import Sizes
from tests.scenarios import study_of

CASE = "--gamma 3 --sampling subsample --theta 0.5 --bags 1"


@pytest.mark.parametrize("factor", [0.98, 1.02])
@pytest.mark.slow
def test_a_theory_two_percent_off_fails_the_run(cli, miscalculate, factor):
    printed = cli(f"compare {CASE} --within 0.02")
    assert re.search(r"About .* on \d worker", printed.stderr)
    row = pd.read_csv("outputs/default/comparison.csv").iloc[0]
    assert row["limit"] == approx(5 / 6 + 1 / 5, abs=4 * row["limit_se"])
    assert row["relative_tolerance"] < 0.015
    sizes = pd.read_csv("outputs/default/sizes.csv")
    assert " ".join(map(str, sizes["size"])) == row["sizes"] == "48 96 192"
    miscalculate(factor)
    result = cli(f"compare {CASE} --within 0.02", status=1)
    assert ("1 disagree" in result.stdout, "Reused" in result.stderr) == (True, True)


@pytest.mark.slow
def test_the_term_in_one_over_n_is_the_known_one():
    """Least squares has the exact risk d/(n − d − 1), which is its limit times 1 + 1/(n − d)."""
    row = bagrisk.compare(gamma=0.7, sampling="none", bags=1, within=0.025).iloc[0]
    assert (row["verdict"], row["finite_size"]) == ("agree", approx(1 / 0.3, abs=1))


@pytest.mark.slow
def test_the_verdict_has_the_same_bits_on_workers(monkeypatch):
    spec = {"gamma": 2, "bags": 2, "ridge": 0.5, "within": 0.1, "judge": ["risk", "norm2"]}
    here = bagrisk.compare(spec)
    monkeypatch.setattr(workers, "LEAST_PARALLEL_OPERATIONS", 0)
    pd.testing.assert_frame_equal(bagrisk.compare(spec, jobs=2), here, check_exact=True)


def test_a_dry_run_counts_the_work_and_writes_nothing(cli):
    def replicates(within):
        printed = cli(f"compare {CASE} --within {within} --dry-run").stdout
        return int(re.search(r"and ([\d,]+) replicates", printed)[1].replace(",", ""))

    assert replicates(0.005) > 4 * replicates(0.02)
    assert not Path("outputs").exists()


@pytest.mark.slow
def test_over_budget_says_what_going_on_would_cost():
    spec = {"gamma": 3, "bags": 1, "within": 0.008}
    row = bagrisk.compare(spec, budget=0.9).iloc[0]
    assert row["verdict"] == "inconclusive"
    budget = re.search(r"going on would take about budget = (\d+) seconds", row["reason"])[1]
    assert bagrisk.compare(spec, budget=budget)["verdict"][0] == "agree"


@pytest.mark.slow
def test_a_gross_error_is_caught_even_over_budget(miscalculate):
    miscalculate(1.5)
    assert bagrisk.compare(gamma=3, bags=1, within=0.005, budget=5)["verdict"][0] == "disagree"


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"gamma": 0.5}, "at the threshold"),
        ({"gamma": 0.5001}, "once the sizes are rounded"),
        ({"gamma": 0.505}, "it needs .*n = "),
        ({"gamma": 1, "width": 0.1, "covariance": {"power_law": 0.9}, "n": 100}, "do not approach"),
    ],
)
def test_what_cannot_be_resolved_ends_quickly(settings, reason):
    row = bagrisk.compare(theta=0.5, bags=1, within=0.02, at="limit", **settings).iloc[0]
    assert row["verdict"] == "inconclusive"
    assert re.search(reason, row["reason"])


def test_a_limit_of_0():
    spec = {"gamma": 0.2, "sampling": "subsample", "bags": 1, "within": 0.05}
    assert bagrisk.compare(spec, judge="bias")["verdict"][0] == "agree"


@pytest.mark.slow
def test_simulate_estimates_the_limit_with_no_theory(cli):
    Path("my.py").write_text("def shrunk(X, y, weights):\n    return X.T @ y / len(y) / 2\n")
    flags = "--gamma 0.37 --sampling none --bags 1 --n 20 --reps 2 --within 0.05"
    assert "risk_limit" in cli(f"simulate --plugin my.py --member shrunk {flags}").stdout
    row = pd.read_csv("outputs/default/simulation.csv").iloc[0]
    assert row["risk_limit"] == approx(0.25 + 0.37 / 2, abs=3 * row["risk_limit_se"])
    assert row["risk_limit_se"] < 0.01 * row["risk_limit"]
    assert Path("outputs/default/sizes.png").exists()


def test_sizes_that_files_fix_are_repeated_and_keep_the_limit(tmp_path):
    rng = np.random.default_rng(0)
    factor = rng.standard_normal((9, 9))
    arrays = {
        "covariance": factor @ factor.T,
        "signal": rng.random(9),
        "profile": rng.random((2, 9)),
    }
    for name, values in arrays.items():
        np.save(tmp_path / f"{name}.npy", values)
    for names in (["covariance", "signal"], ["profile"]):
        spec = {name: {"file": tmp_path / f"{name}.npy"} for name in names}
        (case,) = study_of(spec, n=6, ridge="best").cases
        larger = Sizes(case, has_formula=True).doubled(2)
        assert (larger.population.n, larger.population.d) == (24, 36)
        assert larger.theory.at_size == approx(case.theory.at_size)


def test_the_leading_directions_grow_with_n():
    (case,) = study_of({"n": 480, "gamma": 1, "signal": {"top": 40}}).cases
    sizes = Sizes(case, has_formula=True)
    assert [sizes.doubled(k).population.signal.count for k in range(3)] == [4, 8, 16]
